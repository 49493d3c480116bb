"""Decides what to ship, from the result and the user's metric, limits and prices."""
