"""Tasks whose answer is one of a known set: an option, a label, a language, or yes or no."""
