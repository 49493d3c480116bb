"""Joins the replies that were made elsewhere to their references."""
