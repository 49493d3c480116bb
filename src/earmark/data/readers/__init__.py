"""Reads files into a `DataTable`. `formats` picks the reader, and `load` interprets the rows."""
