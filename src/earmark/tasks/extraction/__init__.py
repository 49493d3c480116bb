"""Slot filling: the task, and the readers of slots in references and replies."""
