"""The rules behind `Normalizer`: for English, for other languages, and published ones."""
