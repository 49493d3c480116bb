"""Voice systems. These names are all that a plug-in needs to add a provider."""

from earmark.systems.base import (
    CallError,
    Event,
    Message,
    Reply,
    Request,
    RetryError,
    StopError,
    System,
    Usage,
)
from earmark.systems.live.options import TurnSetting
from earmark.systems.live.stream import Chunk, Stream
from earmark.text.segment import Segment

__all__ = [
    "CallError",
    "Chunk",
    "Event",
    "Message",
    "Reply",
    "Request",
    "RetryError",
    "Segment",
    "StopError",
    "Stream",
    "System",
    "TurnSetting",
    "Usage",
]
