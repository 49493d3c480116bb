"""Transcription, in batch and live, and of speech that switches language."""
