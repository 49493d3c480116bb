"""Services that transcribe a stream: `base` has what they share, and `models` says who streams."""
