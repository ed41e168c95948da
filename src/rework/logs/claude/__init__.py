"""The reader of Claude Code logs."""
