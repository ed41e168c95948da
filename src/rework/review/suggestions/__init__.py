"""A model's help, when asked. It suggests; code looks up what it cites; only a person answers."""
