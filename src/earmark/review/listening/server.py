"""What the review page may ask for and save."""

import threading
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from earmark.errors import InputError, UnreadableAudioError
from earmark.hashing import digest
from earmark.review.excerpts import Excerpt
from earmark.review.listening.draft_queue import DraftQueue
from earmark.review.listening.queue import Queue
from earmark.serving.server import PageServer, Response

_MARGINS = {"0": 0.0, "1": 4.0, "2": 12.0, "3": 36.0, "4": 108.0, "5": 324.0}
"""The seconds that are added on each side, by how often the rater has asked to hear more."""
_RATES = 8000, 24_000
_GUESSED = "The run kept no word times, so the place is a guess. If you miss the words, hear more."


class ReviewServer(PageServer):
    """`queues` are the page's views, by name. It opens on the first."""

    package = __package__
    longest_body = 4_000_000

    def __init__(
        self, queues: Mapping[str, Queue], run: str, rater: str, folder: Path, port: int = 0
    ) -> None:
        self.queues, self.rater = queues, rater
        self._session = digest(run, rater)[:16]
        """It begins every path, so that a tab of another run or rater can save nothing here."""
        self._lock = threading.Lock()
        super().__init__(port, folder / f".{self._session}.port")

    def get(self, path: list[str]) -> Response | None:
        if path == ["state"]:
            return Response.json(
                {"rater": self.rater, "session": self._session, "queues": list(self.queues)}
            )
        if (queue := self._queue(path)) is None:
            return None
        match path[2:]:
            case ["state", *keys] if all(key in queue for key in keys):
                with self._lock:
                    return Response.json(_state(queue, keys[0] if keys else queue.next()))
            case ["verdict"]:
                with self._lock:
                    return Response.json(asdict(queue.verdict()))
            case ["excerpt" | "audio" as part, key, level] if key in queue and level in _MARGINS:
                with self._lock:
                    excerpt = queue.excerpt(key)
                if excerpt is None:
                    raise UnreadableAudioError("The run's data names no audio for this sample.")
                return (_about if part == "excerpt" else _audio)(excerpt, _MARGINS[level])
        return None

    def post(self, path: list[str], body: Any) -> Response | None:
        if (queue := self._queue(path)) is None:
            return None
        try:
            with self._lock:
                return _change(queue, path[2:], body)
        except InputError as error:  # The page would retry a failure, which cannot help here.
            return Response.json({"refused": str(error)})

    def _queue(self, path: list[str]) -> Queue | None:
        return self.queues.get(path[1]) if len(path) > 2 and path[0] == self._session else None


def _state(queue: Queue, key: str | None) -> dict[str, Any]:
    return asdict(queue.standing()) | {
        "item": key and {"key": key} | queue.item(key),
        "last": next(reversed(queue.saved()), None),
        "manifest": isinstance(queue, DraftQueue),
    }


def _change(queue: Queue, path: list[str], body: Any) -> Response:
    saved = queue.saved()
    match path, body:
        case ["answer" | "undo", key], _ if key not in queue:
            raise InputError("That was not saved: the command now asks about other things.")
        case ["answer", key], {"text": str() | None as text}:
            text = text and text.encode(errors="replace").decode().strip()
            if key not in saved or saved[key] != text:
                queue.save(key, text)
            return Response.json({})
        case ["undo", key], _:
            if key == next(reversed(saved), None):
                queue.undo()
            return Response.json({"text": saved.get(key)})
        case ["manifest"], _ if isinstance(queue, DraftQueue):
            return Response.json({"message": queue.write_manifest()})
    return Response.refusal("Send the text that was said.")


def _widened(excerpt: Excerpt, margin: float) -> Excerpt:
    end = min(excerpt.end + margin, excerpt.clip.seconds())
    return replace(excerpt, start=max(excerpt.start - margin, 0.0), end=end)


def _about(excerpt: Excerpt, margin: float) -> Response:
    wide = _widened(excerpt, margin)
    whole = wide.end - wide.start > excerpt.clip.seconds() - 0.05
    return Response.json(
        {
            "span": [excerpt.start - wide.start, excerpt.end - wide.start] if margin else None,
            "more": not whole and margin < max(_MARGINS.values()),
            "note": _GUESSED if excerpt.basis == "guess" and not whole else "",
        }
    )


def _audio(excerpt: Excerpt, margin: float) -> Response:
    sound, (lowest, highest) = _widened(excerpt, margin).load(), _RATES
    return Response.audio(sound.at(min(max(sound.rate, lowest), highest)))
