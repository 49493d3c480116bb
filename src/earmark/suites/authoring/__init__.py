"""Has a model write questions and wrong options for a user's own recordings."""
