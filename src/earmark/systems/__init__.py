"""Voice systems. These names are all that a plug-in needs to add a provider."""

from typing import TYPE_CHECKING, Any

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
from earmark.text.segment import Segment

if TYPE_CHECKING:
    from earmark.systems.live.stream import Chunk, Stream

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

if not TYPE_CHECKING:  # Or a type checker would accept any name.

    def __getattr__(name: str) -> Any:
        """Streams load asyncio and the audio code, for which `earmark score` should not wait."""
        if name in ("Chunk", "Stream"):
            from earmark.systems.live import stream

            return getattr(stream, name)
        raise AttributeError(f"module 'earmark.systems' has no attribute {name!r}")
