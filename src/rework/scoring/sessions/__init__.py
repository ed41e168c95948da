"""The scorer of registrations on sessions."""
