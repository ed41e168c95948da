"""The figures. Each takes plain results and returns a matplotlib figure."""
