"""Readers of the JSON results that speech services return."""
