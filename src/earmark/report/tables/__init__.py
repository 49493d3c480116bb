"""Lays the result out as tables of text, which every output format shows."""
