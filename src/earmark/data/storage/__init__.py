"""Compact containers that keep a million rows in little memory."""
