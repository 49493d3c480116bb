"""Live transcription: delay, cut-offs and the stability of partials, from a reply's events."""
