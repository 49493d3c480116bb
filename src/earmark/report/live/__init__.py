"""A live run in the report: its curves, notes, tables and plot."""
