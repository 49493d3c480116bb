"""Every option, declared once: as a keyword argument of Python and as a flag of the command.

The parsers, the check of keyword arguments and the command that repeats a run all come from these
classes. `--help` imports this module, so it imports nothing heavy.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

from earmark.api.flag import Flag, declared
from earmark.errors import InputError, suggest
from earmark.filenames import join_command
from earmark.protocols import PROTOCOLS

if TYPE_CHECKING:
    from earmark.systems.base import System

Data = str | Path | Iterable[Mapping[str, Any]]
"""A file, a folder, `hf:NAME`, a suite's name, or rows in memory."""

SEED = 42

# The options that are in more than one class.
_By = Annotated[
    str | Sequence[str], Flag("COL", "slice the results; A+B slices by both", "repeated")
]
_Columns = Annotated[
    Mapping[str, str], Flag("OURS=THEIRS", "map a column's name", "pairs", "--column")
]
_Missing = Annotated[
    Literal["skip", "worst"],
    Flag(None, "leave failed requests out (default), or score them as wrong"),
]
if TYPE_CHECKING:
    _ProtocolName = str
else:
    _ProtocolName = Literal[*PROTOCOLS]
_Protocol = Annotated[
    _ProtocolName, Flag(None, "follow a paper or an official scorer, flaws included")
]
_Repeats = Annotated[int, Flag("N", "ask every question N times, to show a model's own chance")]
_Seed = Annotated[int, Flag("N", f"for all that is drawn at random (default: {SEED})")]
_Sources = Annotated[
    Mapping[str, str | Path],
    Flag("NAME=PATH", "your own data for a suite's source", "pairs", "--source"),
]
_Store = Annotated[str | Path, Flag("DIR", "where replies and runs are kept (default: .earmark)")]


class DataOptions(TypedDict, total=False):
    """What the data means."""

    task: Annotated[
        str,
        Flag(
            "KIND",
            "transcribe (default), classify, extract, answer, choose, yesno, translate... "
            "(`earmark list`)",
        ),
    ]
    target: Annotated[
        str, Flag("COL", "the column of truth (default: text, label, slots or answer)")
    ]
    labels: Annotated[
        Sequence[str], Flag("A,B", "the allowed labels, if the data lacks some", "commas")
    ]
    columns: _Columns
    language: Annotated[str, Flag("TAG", "the language of rows that name none")]
    channel: Annotated[
        str | int, Flag(None, "one channel (0, left, a name), or `each` to take them one at a time")
    ]
    replies: Annotated[
        str | Path | Sequence[str | Path],
        Flag("FILE", "a file of replies, joined by id", "repeated"),
    ]
    field: Annotated[
        str | Sequence[str], Flag("PATH", "where JSON has its text: a.b[].text", "repeated")
    ]
    assume: Annotated[
        Mapping[str, str],
        Flag(
            "NAME=VALUE",
            "how to read a file that could mean two things: first_word, last_rows, header, "
            "empty_text, times, each_file or tiers",
            "pairs",
        ),
    ]
    limit: Annotated[int, Flag("N", "a seeded sample of N")]
    seed: _Seed


class ScoringOptions(TypedDict, total=False):
    """How replies are scored. A stored run can be scored again with any of these."""

    normalizer: Annotated[
        str,
        Flag(
            "NAME", "standard (default), clean, whisper-basic, whisper-english, leaderboard, none"
        ),
    ]
    replacements: Annotated[
        str | Path | Mapping[str, str], Flag("FILE", "words or phrases to count as the same")
    ]
    keywords: Annotated[
        str | Path | Sequence[str],
        Flag("FILE", "key terms: hinted to the systems, and their recall shown"),
    ]
    keyword_column: Annotated[str, Flag("COL", "a column with each row's own key terms")]
    no_hints: Annotated[bool, Flag(None, "score the key terms without sending them to the systems")]
    encoding: Annotated[str, Flag("NAME", "of files that are not Unicode, such as cp1251 or gbk")]
    by: _By
    cluster: Annotated[
        str, Flag("COL", "resample whole groups (default: speaker, if there are enough)")
    ]
    missing: _Missing
    protocol: _Protocol
    settings: Annotated[
        Mapping[str, Any],
        Flag("NAME=VALUE", "a setting of the task, or of a suite's stimuli", "json pairs", "--set"),
    ]


class DecisionOptions(TypedDict, total=False):
    """What to ship. A stored run can be decided again with any of these."""

    metric: Annotated[
        str, Flag("NAME", "what the ranking goes by, such as cer, wer@telephone or cost_per_hour")
    ]
    maximum: Annotated[
        Mapping[str, float | str | None],
        Flag("NAME=X", "rule out a system above this: latency_p95=1", "number pairs", "--max"),
    ]
    minimum: Annotated[
        Mapping[str, float | str | None],
        Flag("NAME=X", "rule out one below this: keyword_recall=90%", "number pairs", "--min"),
    ]
    volume: Annotated[float, Flag("HOURS", "the audio in a month, for each system's monthly cost")]
    prices: Annotated[
        Mapping[str, float | None],
        Flag("SYSTEM=USD", "your own price for an hour of audio", "number pairs", "--price"),
    ]
    title: Annotated[str, Flag("TEXT", "the report's title")]


class ConditionOptions(TypedDict, total=False):
    """What systems hear: the conditions, and a suite's audio."""

    snr: Annotated[Sequence[float], Flag("20,10,5,0", "add noise at these levels, in dB", "commas")]
    noise: Annotated[
        str | Path, Flag("PATH", "a file, a folder or `white` (default: built-in noise)")
    ]
    telephone: Annotated[bool, Flag(None, "add a telephone line")]
    reverb: Annotated[
        Sequence[float], Flag("SECONDS", "add rooms with these decay times (RT60)", "commas")
    ]
    packet_loss: Annotated[
        Sequence[float], Flag("PERCENT", "add lines that drop these shares", "commas")
    ]
    conditions: Annotated[
        Sequence[str],
        Flag(
            "NAME",
            "add a condition by its name; + joins several, as in snr10+telephone",
            "repeated",
            "--condition",
        ),
    ]
    tier: Annotated[str, Flag("NAME", "one of the suite's tiers")]
    sources: _Sources


class RequestOptions(TypedDict, total=False):
    """How the calls are made."""

    store: _Store
    concurrency: Annotated[int, Flag("N", "the most requests in flight, for each system")]
    timeout: Annotated[float, Flag("SECONDS", "for one whole request")]
    budget: Annotated[float, Flag("USD", "stop before this sum would be passed")]
    fresh: Annotated[
        bool | float, Flag("HOURS", "ask again, unless the stored reply is newer than HOURS")
    ]
    ray: Annotated[bool | str, Flag("ADDRESS", "run local models on Ray: here, or on a cluster")]
    dry_run: Annotated[bool, Flag(None, "show the requests and their cost, and make none")]
    until_decided: Annotated[bool, Flag(None, "stop asking a system once its rank is settled")]


COMPARISON_ONLY = ("dry_run", "until_decided")
"""The options of `RequestOptions` that only the commands which compare systems take."""


class ExtractorOptions(TypedDict, total=False):
    """How blueprints are made. `Models` says what each model may be."""

    transcriber: Annotated["str | System", Flag("SYSTEM", "default: whisper:base")]
    quality: Annotated[str, Flag("MODEL", "default: the DNSMOS of the judge extra, if installed")]
    emotion: Annotated[str, Flag("MODEL", "default: emotion2vec, with the blueprint extra")]
    accent: Annotated[str, Flag("MODEL", "default: CommonAccent, with the blueprint extra")]
    measures: Annotated[
        Mapping[str, str],
        Flag(
            "FIELD=python:FUNCTION", "your function for a field, or a new one", "pairs", "--measure"
        ),
    ]
    language: Annotated[str, Flag("TAG", "of clips that name none (default: detect it)")]
    protocol: _Protocol


class PairOptions(TypedDict, total=False):
    """Which pairs of spoken replies are judged or labelled."""

    replies: Annotated[
        Sequence[str | Path] | Mapping[str, str | Path],
        Flag(
            "NAME=FOLDER",
            "one assistant's replies to the prompts in DATA: a folder, or a column of paths",
            "repeated",
        ),
    ]
    limit: Annotated[int, Flag("N", "a seeded sample of N pairs")]
    seed: _Seed


class InputOptions(DataOptions, ScoringOptions, total=False):
    """What the data means, and how replies to it are scored."""


class ScoreOptions(InputOptions, DecisionOptions, total=False):
    """The options of `earmark score`."""

    store: Annotated[str | Path, Flag("DIR", "keep the run there, for `report` and `gate`")]


class RescoreOptions(ScoringOptions, DecisionOptions, total=False):
    """How a stored run is scored or decided again."""

    references: Annotated[
        str | Path, Flag("FILE", "score its replies against corrected references, joined by id")
    ]
    history: Annotated[bool, Flag(None, "add each system's figure in the store's other runs")]


class ReportOptions(RescoreOptions, total=False):
    """The options of `earmark report`."""

    store: _Store


class PartOptions(InputOptions, ConditionOptions, total=False):
    """What systems are asked, and what they hear. The options of `earmark export`."""

    prompt: Annotated[str, Flag("TEMPLATE", "your own prompt, with {column} placeholders")]
    grader: Annotated[
        str, Flag("SYSTEM", "a model that grades the replies of --task answer or rate")
    ]


class RunOptions(PartOptions, DecisionOptions, RequestOptions, total=False):
    """The options of `earmark run`."""

    controls: Annotated[
        bool | str,
        Flag(
            "TRANSCRIBER",
            "add each model's cascade and controls, to show where its loss comes from",
        ),
    ]
    repeats: _Repeats
    live: Annotated[
        bool | Literal["native", "forced"],
        Flag(
            "native|forced",
            "stream each clip as it is spoken: the system ends the turn (default), or earmark does",
        ),
    ]
    sweep: Annotated[
        str | Sequence[str],
        Flag("[SYSTEM=]A,B,C", "with --live, try these end-of-turn settings", "repeated"),
    ]


class BlueprintOptions(ExtractorOptions, RequestOptions, total=False):
    """The options of `earmark blueprint`."""


class JudgeOptions(PairOptions, ExtractorOptions, RequestOptions, total=False):
    """The options of `earmark judge`."""

    assistants: Annotated[
        Sequence[str] | Mapping[str, Any],
        Flag(
            "NAME=SYSTEM",
            "have this system speak its replies to the prompts in DATA; --limit is then in prompts",
            "repeated",
            "--assistant",
        ),
    ]
    save_replies: Annotated[
        str | Path, Flag("DIR", "write what each --assistant said to DIR/NAME, for `earmark label`")
    ]
    judges: Annotated[
        str | Sequence[str],
        Flag("A,B", "trace (default), transcript, audio, trace-short, transcript-short", "commas"),
    ]
    ablate: Annotated[
        str | Sequence[str], Flag("FIELDS", "add TRACE without each, or `all`", "commas")
    ]
    rule: Annotated[
        str, Flag(None, "how dimensions are fused: speakbench (default), s2s-arena, majority")
    ]
    one_order: Annotated[bool, Flag(None, "halves the requests, keeps the bias")]
    prompt: Annotated[str, Flag("TEMPLATE", "your own rubric, with {column} and {clips}")]
    by: _By
    missing: _Missing
    repeats: _Repeats
    labels: Annotated[
        str | Path, Flag("PATH", "the label file of speakbench or s2s-arena, or its URL")
    ]
    sources: _Sources


class NewManifestOptions(RequestOptions, total=False):
    """How a new manifest is written."""

    overwrite: Annotated[bool, Flag(None, "replace FILE if it exists")]
    limit: Annotated[int, Flag("N", "the most items to make")]
    seed: _Seed
    columns: _Columns


class QuestionsOptions(NewManifestOptions, total=False):
    """The options of `earmark questions`."""

    group: Annotated[str, Flag("COL", "the column that names each row's call or meeting")]
    words: Annotated[int, Flag("N", "words in a window (default: 200)")]
    per_window: Annotated[int, Flag("N", "questions on each (default: 3)")]


class ChoicesOptions(NewManifestOptions, total=False):
    """The options of `earmark choices`."""

    target: Annotated[str, Flag("COL", "the column of truth (default: label)")]
    question: Annotated[str, Flag("TEMPLATE", "what to ask, with {column} placeholders")]
    options: Annotated[int, Flag("N", "from 2 to 10 (default: 4)")]


def checked_options(options: Mapping[str, Any], known: type) -> Any:
    """The options that were really given. A wrong name or type is an `InputError`."""
    from earmark.settings import check_setting

    flags = declared(known)
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name not in flags:
            raise InputError(f"Unknown option {name!r}. {suggest(name, flags)}")
        check_setting(f"The option {name}", value, flags[name][0])
    if abs(given.get("seed", 0)) >= 2**63:
        raise InputError("The seed must fit in 63 bits.")
    return given


def as_list(value: str | Path | Iterable[Any] | None) -> list[Any]:
    """One name, or many."""
    return [value] if isinstance(value, str | Path) else list(value or ())


def command_line(
    command: str, data: Data, flag: str, names: Iterable[str], options: Mapping[str, Any]
) -> str:
    """The command that repeats a run, whether it began in a shell or in Python."""
    known = {
        "run": RunOptions,
        "score": ScoreOptions,
        "report": ReportOptions,
        "judge": JudgeOptions,
    }[command]
    flags = {name: own for name, (_, own) in declared(known).items()}
    place = str(data) if isinstance(data, str | Path) else "DATA"
    words = ["earmark", command, f"./{place}" if place.startswith("-") else place]
    for name in names:
        words += [flag, name]
    for name, value in options.items():
        if flags[name].can_say(value) or "settings" not in flags:
            words += flags[name].words(value)
        else:
            words += flags["settings"].words({name: value})
    return join_command(words)
