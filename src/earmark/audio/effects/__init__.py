"""Deterministic changes to audio, such as noise, a telephone line or a room."""
