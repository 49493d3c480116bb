"""Writes the result for a terminal, a spreadsheet, Markdown, LaTeX or a notebook."""
