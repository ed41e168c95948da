"""What a person could change, and whether it changed. Each kind of action has a module."""
