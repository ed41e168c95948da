"""The self-audit: measure the setup, repair it, measure again."""
