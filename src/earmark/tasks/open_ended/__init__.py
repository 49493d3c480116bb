"""Tasks whose reply is free text, which is scored by rule or by a grading model."""
