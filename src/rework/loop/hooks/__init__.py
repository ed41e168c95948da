"""The live hooks. They are timed and they fail open: each imports only what its event needs."""
