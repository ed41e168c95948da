"""The scorer of registrations on deliveries."""
