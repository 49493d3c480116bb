"""Text: normalising and aligning transcripts, and reading the answer out of a model's reply."""
