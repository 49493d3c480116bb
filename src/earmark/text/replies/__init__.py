"""Reads a model's reply: the option, label, number or JSON in it, or that it declined."""
