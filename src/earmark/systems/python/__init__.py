"""A user's own Python function as a system."""
