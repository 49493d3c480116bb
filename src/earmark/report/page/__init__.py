"""The report as one HTML file, which works offline and can be mailed."""
