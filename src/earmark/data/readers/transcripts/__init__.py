"""Readers of transcript formats: plain text, subtitles, NIST's formats and TextGrid."""
