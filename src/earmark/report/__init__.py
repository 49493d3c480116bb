"""The result of a run: its figures, the decision, the verdict, the output formats and the gate."""
