"""Draws the result as SVG plots."""
