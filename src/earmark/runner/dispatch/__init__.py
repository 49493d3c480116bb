"""Gets the reply to one request: its key, its reuse, and the pacing and retries of a new call."""
