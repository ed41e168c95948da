"""Plans, rules and their SQL: loading, freezing, amending and verifying them."""
