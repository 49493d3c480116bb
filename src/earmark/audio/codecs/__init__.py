"""Decodes and encodes audio files, and detects the ones that are damaged."""
