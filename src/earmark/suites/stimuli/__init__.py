"""Test items that are made from recordings, as deterministic recipes."""

from earmark.suites.stimuli.base import UnsuitedError
from earmark.suites.stimuli.kinds import make

__all__ = ["UnsuitedError", "make"]
