"""Finds the better system by listening to a random sample of the places where they differ."""
