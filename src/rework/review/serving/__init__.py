"""The review as a page that a person works in, served on their own machine."""
