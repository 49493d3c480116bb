"""How figures, definitions and notes are written for a reader."""
