"""The self-audit and the live hooks. The study never imports this package."""
