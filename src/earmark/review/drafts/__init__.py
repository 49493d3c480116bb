"""Turns drafts and suspect references into corrected references, and scores against them."""
