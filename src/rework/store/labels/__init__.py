"""What people say of sessions, kept as CSV."""
