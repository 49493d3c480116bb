"""Builds the result document, reads it back, and looks up figures in it."""
