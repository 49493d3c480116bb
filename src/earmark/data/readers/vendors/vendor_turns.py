"""The words, times and speakers in a speech service's result."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from earmark.data.columns.turns import read_times
from earmark.data.readers.transcripts.turn_rows import read_list, read_turn
from earmark.data.readers.vendors import vendor_text
from earmark.data.readers.vendors.field_paths import FieldPaths
from earmark.text.scripts import is_unspaced
from earmark.text.segment import Segment

_TICKS = 10_000_000
_Reader = Callable[[Any], Iterable[Segment]]


def is_result(value: Any) -> bool:
    return _reader(vendor_text.as_object(value)) is not None


def read_words(value: Any) -> list[Segment] | None:
    """A result's finest segments, or None if its job failed. Raises `ValueError` with the cause."""
    value = vendor_text.as_object(value)
    # pyannote's result may hold turns alone, with no transcript to read.
    wordless = vendor_text.vendor_of(value) == "pyannote"
    result = None if wordless else vendor_text.read_result(value, FieldPaths())
    result = result or vendor_text.read_failure(value)
    if (result and result.text is None) or (read := _reader(value)) is None:
        return None
    try:
        words = list(read(value))
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise ValueError(
            f"it looks like a result of {vendor_text.vendor_of(value) or 'a service'}, but its "
            f"shape differs ({error!r}). Say where its turns are: --field PATH."
        ) from None
    return words or ([Segment(result.text)] if result and result.text else [])


def _reader(value: Any) -> _Reader | None:
    if not isinstance(value, dict) or "turns" in value:
        return None
    vendor = vendor_text.vendor_of(value)
    return _READERS[vendor] if vendor else None


def _word(text: str, start: Any, end: Any, speaker: Any, unit: int = 1) -> Segment:
    first, last = read_times(start, end)
    return Segment(text.strip(), first and first / unit, last and last / unit, speaker)


def _lasting(text: str, start: Any, length: Any, speaker: Any, unit: int) -> Segment:
    end = None if start is None or length is None else float(start) + float(length)
    return _word(text, start, end, speaker, unit)


def _who(speaker: Any, channel: Any, sided: bool) -> Any:
    """Services count speakers anew on each channel, so a channel is part of who spoke."""
    if not sided:
        return speaker
    return f"channel {channel}" if speaker in (None, "UU") else f"channel {channel}, {speaker}"


def _attached(parts: Iterable[tuple[Segment, bool]]) -> list[Segment]:
    """Words from parts, of which those marked (punctuation, a word's piece) end the one before."""
    words: list[Segment] = []
    for part, attached in parts:
        if attached and words:
            end = words[-1].end if part.end is None else part.end
            words[-1] = replace(words[-1], text=words[-1].text + part.text, end=end)
        elif part.text:
            words.append(part)
    return words


def _pieces(rows: Sequence[Any], key: str, always: bool = False) -> list[Segment]:
    """Where some pieces open with a space, one that does not goes on with the word before.

    With `always`, the rows are known to be pieces, even if they make only one word.
    """
    texts, pieces = [row[key] for row in rows], read_list(rows, key)
    if not always and not any(text.startswith(" ") for text in texts):
        return pieces
    return _attached(
        (piece, bool(n) and _goes_on(texts[n - 1], texts[n]) and pieces[n - 1].speaker == who)
        for n, piece in enumerate(pieces)
        for who in [piece.speaker]
    )


def _goes_on(before: str, text: str) -> bool:
    return bool(before[-1:].strip() and text[:1].strip()) and not is_unspaced(text[0])


def _speaker_at(spans: Sequence[Segment]) -> Callable[[Segment], Segment]:
    """Gives a word the speaker of the last span to start before its middle."""
    spans = sorted(spans, key=lambda span: span.start or 0)
    starts = [span.start or 0 for span in spans]

    def named(word: Segment) -> Segment:
        if not spans or word.speaker is not None or word.start is None:
            return word
        place = bisect_right(starts, (word.start + (word.end or word.start)) / 2)
        return replace(word, speaker=spans[max(place - 1, 0)].speaker)

    return named


def _amazon(value: Any) -> Iterator[Segment]:
    if "Transcript" in value:
        yield from _amazon_calls(value)
        return
    results = value["results"]
    channels = results.get("channel_labels", {}).get("channels", [])
    labels = results.get("speaker_labels") or {}
    spans = (labels[0] if isinstance(labels, list) else labels).get("segments", [])
    named = _speaker_at([read_turn({k: v for k, v in s.items() if k != "items"}) for s in spans])
    for channel in channels if len(channels) > 1 else [results]:
        words = _attached(
            (
                _word(
                    item["alternatives"][0]["content"],
                    item.get("start_time"),
                    item.get("end_time"),
                    _who(
                        item.get("speaker_label"), channel.get("channel_label"), len(channels) > 1
                    ),
                ),
                item["type"] == "punctuation",
            )
            for item in channel.get("items", [])
        )
        yield from map(named, words)


def _amazon_calls(value: Any) -> Iterator[Segment]:
    for turn in value["Transcript"]:
        yield from _attached(
            (
                _word(
                    item["Content"],
                    item.get("BeginOffsetMillis"),
                    item.get("EndOffsetMillis"),
                    turn.get("ParticipantRole"),
                    1000,
                ),
                item.get("Type") == "punctuation",
            )
            for item in turn.get("Items") or [turn]
        )


def _amazon_stream(value: Any) -> Iterator[Segment]:
    for best in vendor_text.amazon_readings(value):
        parts = []
        for item in best.get("Items") or [{"Content": best["Transcript"]}]:
            mark = item.get("Type") == "punctuation"
            start, end = (None, None) if mark else (item.get("StartTime"), item.get("EndTime"))
            parts.append((_word(item["Content"], start, end, item.get("Speaker")), mark))
        yield from _attached(parts)


def _azure(value: Any) -> Iterator[Segment]:
    for event in vendor_text.azure_events(value):
        best, who = (event.get("NBest") or [{}])[0], event.get("SpeakerId")
        whole = event | {"Word": event.get("DisplayText") or best.get("Display", "")}
        for word in best.get("DisplayWords") or best.get("Words") or [whole]:
            if word["Word"]:
                yield _lasting(word["Word"], word.get("Offset"), word.get("Duration"), who, _TICKS)
    phrases = value.get("recognizedPhrases") or value.get("phrases") or []
    sided = len({phrase.get("channel") for phrase in phrases}) > 1
    for phrase in phrases:
        who = _who(phrase.get("speaker"), phrase.get("channel"), sided)
        if "recognizedPhrases" not in value:  # Fast transcription.
            for word in phrase.get("words") or [phrase]:
                times = (word.get(f"{k}Milliseconds", word.get(k)) for k in ("offset", "duration"))
                yield _lasting(word["text"], next(times), next(times), who, 1000)
        elif best := (phrase.get("nBest") or [None])[0]:
            whole = phrase | {"word": best["display"]}
            for word in best.get("displayWords") or best.get("words") or [whole]:
                text = word.get("displayText") or word["word"]
                yield _lasting(
                    text, word["offsetInTicks"], word.get("durationInTicks"), who, _TICKS
                )


def _deepgram(value: Any) -> Iterator[Segment]:
    channels = value["results"]["channels"]
    for number, channel in enumerate(channels):
        for word in read_list(channel["alternatives"][0].get("words", [])):
            yield replace(word, speaker=_who(word.speaker, number, len(channels) > 1))


def _elevenlabs(value: Any) -> Iterator[Segment]:
    for channel in value["transcripts"]:
        for word in _plain(channel):
            yield replace(word, speaker=_who(None, channel["channel_index"], sided=True))


def _gladia(value: Any) -> Iterator[Segment]:
    turns = vendor_text.gladia_transcription(value)["utterances"]
    sided = len({turn.get("channel") for turn in turns}) > 1
    for turn in turns:
        who = _who(turn.get("speaker"), turn.get("channel"), sided)
        yield from (replace(word, speaker=who) for word in read_list(turn.get("words") or [turn]))


def _google(value: Any) -> Iterator[Segment]:
    results = vendor_text.google_results(value)
    channels = [result.get("channelTag", result.get("channel_tag")) for result in results]
    sided = len(set(channels) - {None}) > 1
    parts = [_google_words(r, channel, sided) for r, channel in zip(results, channels, strict=True)]
    for channel in dict.fromkeys(channels if sided else [None]):
        own = [p for p, side in zip(parts, channels, strict=True) if p and channel in (None, side)]
        # With speakers, version 1 says every word again in its last result.
        again = len(own) > 1 and own[0][0].start is not None and own[-1][0].start == own[0][0].start
        yield from (word for part in (own[-1:] if again else own) for word in part)


def _google_words(result: Any, channel: Any, sided: bool) -> list[Segment]:
    best, words = (result.get("alternatives") or [{}])[0], []
    for written in best.get("words", []):
        word = {key.replace("_", "").lower(): item for key, item in written.items()}
        start, end = (word.get(f"{k}time", word.get(f"{k}offset")) for k in ("start", "end"))
        if end is not None:  # Protocol Buffers leave out a time of zero.
            start, end = vendor_text.google_time(start or 0), vendor_text.google_time(end)
        who = _who(word.get("speakerlabel") or word.get("speakertag") or None, channel, sided)
        words.append(_word(word["word"], start, end, who))
    said = best.get("transcript", "").strip()
    return words or ([Segment(said, speaker=_who(None, channel, sided))] if said else [])


def _ibm(value: Any) -> Iterator[Segment]:
    parts = vendor_text.ibm_parts(value)
    named = _speaker_at(read_list(row for part in parts for row in part.get("speaker_labels", [])))
    for best in vendor_text.ibm_readings(value):
        for text, start, end in best.get("timestamps") or [(best["transcript"], None, None)]:
            if said := text.replace("%HESITATION", "").strip():
                yield named(_word(said, start, end, None))


def _plain(value: Any) -> list[Segment]:
    """Whisper and its kin, OpenAI, Mistral, AssemblyAI and ElevenLabs."""
    rows = value.get("segments") or value.get("utterances") or value.get("chunks") or []
    turns = read_list(rows)
    own = [word for word in value.get("words") or [] if word.get("type", "word") == "word"]
    if not (words := list(map(_speaker_at(turns), read_list(own)))):
        for turn, row in zip(turns, rows, strict=True):
            inner = row["words"] if isinstance(row.get("words"), list) else []
            words += [
                word if word.speaker is not None else replace(word, speaker=turn.speaker)
                for word in inner and _pieces(inner, "word" if "word" in inner[0] else "text")
            ] or [turn]
    if "audio_url" in value or "audio_duration" in value:  # AssemblyAI counts milliseconds.
        return [_word(word.text, word.start, word.end, word.speaker, 1000) for word in words]
    return words


def _pyannote(value: Any) -> list[Segment]:
    output = value.get("output") or value
    return read_list(output.get("wordLevelTranscription") or output["diarization"])


def _rev(value: Any) -> Iterator[Segment]:
    for turn in value["monologues"]:
        yield from _attached(
            (
                _word(part["value"], part.get("ts"), part.get("end_ts"), turn.get("speaker")),
                part["type"] == "punct",
            )
            for part in turn["elements"]
        )


def _soniox(value: Any) -> list[Segment]:
    return _pieces(vendor_text.soniox_tokens(value), "text", always=True)


def _speechmatics(value: Any) -> list[Segment]:
    results = [result for result in value["results"] if result.get("alternatives")]
    sided = len({result.get("channel") for result in results}) > 1
    parts = []
    for result in results:
        best, mark = result["alternatives"][0], result["type"] == "punctuation"
        start, end = (None, None) if mark else (result.get("start_time"), result.get("end_time"))
        who = _who(best.get("speaker"), result.get("channel"), sided)
        if not mark or result.get("attaches_to", "previous") == "previous":
            parts.append((_word(best["content"], start, end, who), mark))
    return _attached(parts)


def _whisper_cpp(value: Any) -> Iterator[Segment]:
    for part in value["transcription"]:
        times = part["offsets"]
        yield _word(part["text"], times.get("from"), times.get("to"), part.get("speaker"), 1000)


_READERS: dict[str, _Reader] = {
    "Amazon Transcribe": _amazon,
    "Amazon Transcribe's stream": _amazon_stream,
    "Azure": _azure,
    "Deepgram": _deepgram,
    "ElevenLabs": _elevenlabs,
    "Gladia": _gladia,
    "Google": _google,
    "IBM": _ibm,
    "pyannote": _pyannote,
    "Rev": _rev,
    "Soniox": _soniox,
    "Speechmatics": _speechmatics,
    "Whisper": _plain,
    "WhisperX": _plain,
    "whisper.cpp": _whisper_cpp,
}
