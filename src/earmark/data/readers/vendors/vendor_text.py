"""The transcript in a speech service's result."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations
from typing import Any, NamedTuple

from rapidfuzz.distance import Indel

from earmark.data.columns.names import REPLIES, named_in
from earmark.data.readers.vendors.field_paths import FieldPaths

_PAUSE = 1.0
"""Seconds between two words of a channel that start a new phrase."""
_ALIKE = 0.7
_UNFINISHED = ("error", "failed", "rejected", "queued", "processing", "in_progress", "running")
_BESIDE_TEXT = frozenset({"segments", "words", "chunks", "utterances", "audio_url", "usage"})


class Phrase(NamedTuple):
    text: str
    start: float = 0.0
    """Only needed to order the phrases of several channels. Any unit of time serves."""
    channel: object = None


class VendorResult(NamedTuple):
    text: str | None
    """None for a job that failed."""
    channels: int = 1


def read_result(value: Any, fields: FieldPaths) -> VendorResult | None:
    """The transcript, or None for an unknown shape. Raises `ValueError` with the cause."""
    if (text := fields.text(value)) is not None:
        return VendorResult(text)
    value = as_object(value)
    if any(_keys(event).get("RecognitionStatus") == "Error" for event in azure_events(value)):
        return VendorResult(None)
    for vendor, fits, read, field in _VENDORS if isinstance(value, dict) else ():
        if fits(value):
            try:
                return _in_order(list(read(value)), field)
            except (KeyError, IndexError, TypeError, AttributeError) as error:
                raise ValueError(
                    f"it looks like a result of {vendor}, but its shape differs ({error!r}). "
                    "Say where the transcript is: --field PATH."
                ) from None
    return read_failure(value) if _has(value, "audio_url") else None


def as_object(value: Any) -> Any:
    """A list of Azure's real-time events as one object. Any other value stays as it is."""
    if isinstance(value, list) and value and all(_has(item, "RecognitionStatus") for item in value):
        return {"RecognitionStatus": None, "events": value}
    return value


def vendor_of(value: Any) -> str | None:
    """The name of the service whose result this is."""
    known = _VENDORS if isinstance(value, dict) else ()
    return next((vendor for vendor, fits, _, _ in known if fits(value)), None)


def read_failure(value: Any) -> VendorResult | None:
    """The result of a job that failed, if the value is a service's report of one."""
    job = value.get("TranscriptionJob", value) if isinstance(value, dict) else {}
    status = str(job.get("status") or job.get("TranscriptionJobStatus")).lower()
    failed = status in _UNFINISHED or job.get("error") or job.get("err_code")
    return VendorResult(None) if failed else None


def _in_order(phrases: list[Phrase], field: str) -> VendorResult:
    """Join the phrases. Those of several channels are merged by time, as a reference has them."""
    channels: dict[object, list[str]] = defaultdict(list)
    for phrase in phrases:
        if words := phrase.text.lower().split():
            channels[phrase.channel] += words
    for one, other in combinations(channels.values(), 2):
        if Indel.normalized_similarity(one, other) > _ALIKE:
            raise ValueError(
                "two channels hold the same speech, which would be scored twice. Pick one: "
                f'--field "{field}"'
            )
    if len(channels) > 1:
        phrases.sort(key=lambda phrase: phrase.start)
    return VendorResult(" ".join(filter(None, (p.text.strip() for p in phrases))), len(channels))


def _phrases(words: Iterable[tuple[str, Any, Any]], channel: object) -> Iterator[Phrase]:
    """Words with a start and an end in seconds, cut at pauses and after sentences."""
    start = reached = 0.0
    for text, first, last in words:
        if first is not None and float(first) > reached + _PAUSE:
            start = float(first)
        yield Phrase(text, start, channel)
        reached = -_PAUSE if text.endswith((".", "?", "!")) else float(last or reached)


def _has(value: Any, *keys: str | int) -> bool:
    """Whether the keys lead somewhere, one below the other."""
    for key in keys:
        if key not in (range(len(value)) if isinstance(value, list) else _keys(value)):
            return False
        value = value[key]
    return True


def _keys(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _amazon(value: Any) -> Iterator[Phrase]:
    results = value["results"]
    channels = results.get("channel_labels", {}).get("channels", [])
    if len(channels) < 2:
        yield from (Phrase(part["transcript"]) for part in results["transcripts"])
        return
    for channel in channels:
        words: list[tuple[str, Any, Any]] = []
        for item in channel["items"]:
            text = item["alternatives"][0]["content"]
            if item["type"] == "punctuation" and words:
                words[-1] = (words[-1][0] + text, *words[-1][1:])
            else:
                words.append((text, item.get("start_time"), item.get("end_time")))
        yield from _phrases(words, channel["channel_label"])


def _amazon_calls(value: Any) -> Iterator[Phrase]:
    for turn in value["Transcript"]:
        yield Phrase(turn["Content"], turn["BeginOffsetMillis"], turn.get("ParticipantRole"))


def amazon_readings(value: Any) -> list[Any]:
    """The last reading of each of a stream's results. Amazon may leave the last one partial."""
    latest = {result["ResultId"]: result for result in value["Transcript"]["Results"]}
    return [best for result in latest.values() for best in result["Alternatives"][:1]]


def _amazon_stream(value: Any) -> Iterator[Phrase]:
    return (Phrase(best["Transcript"]) for best in amazon_readings(value))


def _is_google(value: Any) -> bool:
    if "google.cloud.speech" in str(_keys(value.get("response")).get("@type")):
        return True
    silent = "totalBilledTime" in value or _has(value, "metadata", "totalBilledDuration")
    results = value.get("response", value)
    results = results["results"][:9] if _has(results, "results", 0) else []
    return silent or any(_has(result, "alternatives", 0, "transcript") for result in results)


def google_results(value: Any) -> list[Any]:
    results = value.get("response", value).get("results", [])
    if isinstance(results, dict):  # Version 2 has the results of each file under its address.
        if len(results) > 1:
            raise ValueError("it holds several recordings. Give each a file of its own.")
        (file,) = results.values()
        results = file.get("inlineResult", file)["transcript"].get("results", [])
    # A stream's interim results are said again by the final one.
    return [r for r in results if r.get("isFinal", "stability" not in r)]


def _google(value: Any) -> Iterator[Phrase]:
    for result in google_results(value):
        best = (result.get("alternatives") or [{}])[0]
        first = (best.get("words") or [result])[0]
        times = (first[key] for key in first if "start" in key or "End" in key or "_end" in key)
        channel = result.get("channelTag", result.get("channel_tag"))
        yield Phrase(best.get("transcript", ""), google_time(next(times, 0)), channel)


def google_time(time: Any) -> float:
    """Protocol Buffers write a time as "1.5s", or as seconds and nanoseconds."""
    if isinstance(time, dict):
        return int(time.get("seconds", 0)) + int(time.get("nanos", 0)) / 1e9
    return float(str(time).removesuffix("s"))


def _azure_batch(value: Any) -> Iterator[Phrase]:
    whole = value["combinedRecognizedPhrases"]
    if len(whole) < 2:
        return (Phrase(part["display"]) for part in whole)
    return (
        Phrase(part["nBest"][0]["display"], part["offsetInTicks"], part["channel"])
        for part in value["recognizedPhrases"]
        if part.get("nBest")
    )


def _azure_fast(value: Any) -> Iterator[Phrase]:
    if len(whole := value["combinedPhrases"]) < 2:
        return (Phrase(part["text"]) for part in whole)
    return (
        Phrase(part["text"], part.get("offsetMilliseconds", part.get("offset")), part["channel"])
        for part in value["phrases"]
    )


def azure_events(value: Any) -> list[Any]:
    if not _has(value, "RecognitionStatus"):
        return []
    return value["events"] if isinstance(value.get("events"), list) else [value]


def _azure_live(value: Any) -> Iterator[Phrase]:
    for event in azure_events(value):
        yield Phrase(event.get("DisplayText") or (event.get("NBest") or [{}])[0].get("Display", ""))


def _deepgram(value: Any) -> Iterator[Phrase]:
    channels = [channel["alternatives"][0] for channel in value["results"]["channels"]]
    if len(channels) == 1:
        yield Phrase(channels[0]["transcript"])
        return
    for number, channel in enumerate(channels):
        words = channel["words"]
        timed = ((w.get("punctuated_word", w["word"]), w["start"], w["end"]) for w in words)
        yield from _phrases(timed, number)


def _elevenlabs(value: Any) -> Iterator[Phrase]:
    for channel in value["transcripts"]:
        words = (word for word in channel["words"] if word["type"] != "spacing")
        timed = ((word["text"], word["start"], word["end"]) for word in words)
        yield from _phrases(timed, channel["channel_index"])


def gladia_transcription(value: Any) -> Any:
    """It is under `result` in a job's reply, and under `payload` in a callback."""
    return _keys(value.get("result") or value.get("payload") or value).get("transcription")


def _gladia(value: Any) -> Iterator[Phrase]:
    whole = gladia_transcription(value)
    turns = whole["utterances"]
    if "full_transcript" in whole and len({turn.get("channel") for turn in turns}) < 2:
        yield Phrase(whole["full_transcript"])
        return
    for turn in turns:
        text = turn.get("text") or "".join(word["word"] for word in turn.get("words", []))
        yield Phrase(text, turn.get("start", 0.0), turn.get("channel"))


def ibm_parts(value: Any) -> list[Any]:
    """A recognition, or those that an asynchronous job has under `results`."""
    inner = value["results"] if isinstance(value.get("results"), list) else []
    parts = [value, *inner[:1]]
    found = [p for p in parts if isinstance(p, dict) and {"result_index", "results"} <= p.keys()]
    return found and ([value] if found[0] is value else inner)


def ibm_readings(value: Any) -> Iterator[Any]:
    results = (result for part in ibm_parts(value) for result in part.get("results", []))
    return (result["alternatives"][0] for result in results if result.get("final", True))


def _ibm(value: Any) -> Iterator[Phrase]:
    for best in ibm_readings(value):
        yield Phrase(" ".join(best["transcript"].replace("%HESITATION", "").split()))


def _is_pyannote(value: Any) -> bool:
    return isinstance(_keys(value.get("output") or value).get("diarization"), list)


def _pyannote(value: Any) -> Iterator[Phrase]:
    output = value.get("output") or value
    parts = output.get("wordLevelTranscription") or output.get("turnLevelTranscription")
    if parts is None:
        raise ValueError("it has speakers' turns and no words. Score it with --task conversation.")
    return (Phrase(part["text"]) for part in parts)


def _rev(value: Any) -> Iterator[Phrase]:
    for monologue in value["monologues"]:
        # Older files have no elements for spaces.
        parts = ((" " if e["type"] != "punct" else "") + e["value"] for e in monologue["elements"])
        yield Phrase(" ".join(filter(None, "".join(parts).split(" "))))


def _is_soniox(value: Any) -> bool:
    tokens = value.get("tokens")
    pieces = isinstance(tokens, list) and all(_has(token, "text") for token in tokens[:9])
    return pieces and "text" in value and not named_in(value, REPLIES | {"audio"})


def soniox_tokens(value: Any) -> list[Any]:
    """The pieces of what was said, without their translation or the marks of a turn's end."""
    said = (token for token in value["tokens"] if token.get("translation_status") != "translation")
    return [token for token in said if token["text"] not in ("<end>", "<fin>")]


def _soniox(value: Any) -> Iterator[Phrase]:
    yield Phrase("".join(token["text"] for token in soniox_tokens(value)) or value["text"])


def _is_speechmatics(value: Any) -> bool:
    return _has(value, "results", 0, "alternatives", 0, "content") or (
        "format" in value and ("job" in value or "metadata" in value) and "results" in value
    )


def _speechmatics(value: Any) -> Iterator[Phrase]:
    space = value.get("metadata", {}).get("language_pack_info", {}).get("word_delimiter", " ")
    parts, attached = [""], True
    for result in (result for result in value["results"] if result.get("alternatives")):
        side = result.get("attaches_to", "previous" if result["type"] == "punctuation" else "none")
        word = result["alternatives"][0]["content"]
        # English words keep their spaces in a language that has none.
        gap = " " if (parts[-1] + word).isascii() else space
        parts += ["" if attached or side in ("previous", "both") else gap, word]
        attached = side in ("next", "both")
    yield Phrase("".join(parts))


def _is_plain(value: Any) -> bool:
    """Whisper, OpenAI, AssemblyAI and ElevenLabs. A manifest's row has audio or replies too."""
    beside = not _BESIDE_TEXT.isdisjoint(value) and not named_in(value, REPLIES | {"audio"})
    return beside and isinstance(value.get("text"), str)


def _is_whisperx(value: Any) -> bool:
    marked = "word_segments" in value or ("language" in value and len(value) == 2)
    rows = value.get("segments")
    return marked and isinstance(rows, list) and all(map(_is_segment, rows))


def _is_segment(row: Any) -> bool:
    return _has(row, "start") and _has(row, "text") and not named_in(row, REPLIES | {"audio"})


def _each(key: str, text: str) -> Callable[[Any], Iterator[Phrase]]:
    return lambda value: (Phrase(part[text]) for part in value[key])


def _with(*keys: str | int) -> Callable[[Any], bool]:
    return lambda value: _has(value, *keys)


_Vendor = tuple[str, Callable[[Any], bool], Callable[[Any], Iterator[Phrase]], str]
"""A name, a test of the shape, a reader, and the `--field` that picks the first channel."""
_VENDORS: tuple[_Vendor, ...] = (
    (
        "Amazon Transcribe",
        _with("results", "transcripts", 0, "transcript"),
        _amazon,
        "results.channel_labels.channels[0].items[].alternatives[0].content",
    ),
    (
        "Amazon Transcribe",
        _with("Transcript", 0, "Content"),
        _amazon_calls,
        "Transcript[?ParticipantRole=='AGENT'].Content",
    ),
    ("Amazon Transcribe's stream", _with("Transcript", "Results"), _amazon_stream, ""),
    (
        "Deepgram",
        _with("results", "channels", 0, "alternatives"),
        _deepgram,
        "results.channels[0].alternatives[0].transcript",
    ),
    ("Speechmatics", _is_speechmatics, _speechmatics, ""),
    ("IBM", lambda value: bool(ibm_parts(value)), _ibm, ""),  # It would pass for Google's.
    (
        "Google",
        _is_google,
        _google,
        "(response.results || results)[?to_string(channelTag)=='1'].alternatives[0].transcript",
    ),
    (
        "Azure",
        _with("combinedRecognizedPhrases"),
        _azure_batch,
        "combinedRecognizedPhrases[0].display",
    ),
    ("Azure", _with("combinedPhrases"), _azure_fast, "combinedPhrases[0].text"),
    ("Azure", _with("RecognitionStatus"), _azure_live, ""),
    ("ElevenLabs", _with("transcripts", 0, "channel_index"), _elevenlabs, "transcripts[0].text"),
    ("Rev", _with("monologues"), _rev, ""),
    ("whisper.cpp", _with("transcription", 0, "offsets"), _each("transcription", "text"), ""),
    ("Whisper", _is_plain, lambda value: iter([Phrase(value["text"])]), ""),
    ("WhisperX", _is_whisperx, _each("segments", "text"), ""),
    (
        "Gladia",
        lambda value: _has(gladia_transcription(value), "utterances"),
        _gladia,
        "(result || payload || @).transcription.utterances[?to_string(channel)=='0'].text",
    ),
    ("Soniox", _is_soniox, _soniox, ""),
    ("pyannote", _is_pyannote, _pyannote, ""),
)
