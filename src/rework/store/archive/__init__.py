"""From the files that a user gives to archived logs and their rows."""
