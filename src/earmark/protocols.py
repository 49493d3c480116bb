"""A protocol is a named set of choices on how to ask and score.

The defaults are the best practice. Any other protocol follows a source to the letter, flaws
included, so that its tables can be reproduced. Code reads a protocol's fields, never its name.
"""

from dataclasses import dataclass

from earmark.errors import InputError, suggest


@dataclass(frozen=True, slots=True, kw_only=True)
class Protocol:
    """Each field is one thing that a protocol may change. Runs store only the name."""

    name: str
    task: str | None = None
    """The only kind of task that it has anything to say on."""

    suite_table: str | None = None
    """The table in a suite's sources and parts that is laid over the table that holds it."""
    noise_by_level: bool = False
    """A clip's noise is picked by its id and the SNR, so it changes with the level."""
    bootstrap: bool = False
    """Intervals and tests come from a percentile bootstrap over single samples."""
    leading_metrics: tuple[str, ...] = ()
    """A task that has one of these metrics puts it first, so that the verdict goes by it."""
    cliff_from_faintest_noise: bool = False
    """A noise cliff starts at the highest SNR, and not at clean audio."""

    as_written: bool = False
    """Time stamps, speaker labels and control tokens in a transcript count as words."""
    transcript_normalizer: str = "standard"
    """The normaliser for transcripts, unless the user names another than `standard`."""
    raw_cjk: bool = False
    """Chinese, Japanese and Korean transcripts are scored by character, with no normalising."""
    mean_of_rates: bool = False
    """WER and CER are the means of the samples' rates, and not all errors over all units."""
    leaderboard_scorer: bool = False
    """WER is the Open ASR Leaderboard's of August 2026, and earmark's own stands beside it."""
    chunk_columns: tuple[str, str] | None = None
    """Rows with these columns, a recording and a place in it, are chunks to be scored as one."""

    label_by_prefix: bool = False
    """A reply's label is the longest one that it starts with."""
    mmsu_scorer: bool = False
    """A choice is read as MMSU's scorer reads it, and what that drops is left out."""
    mmau_scorer: bool = False
    """An option's words are asked for, and MMAU's scorer judges them, with earmark's beside it."""
    lists_empty_options: bool = False
    """A prompt lists a null option as `None`."""
    always_offers_choices: bool = False
    """A description is followed by the choices for every clip, even after a hit."""
    plain_answers: bool = False
    """An open answer is taken whole, and only its case and punctuation are ignored."""
    bracketed_slots: bool = False
    """Slots are asked for in brackets. A reply without any is searched for names and amounts."""
    slurp_scorer: bool = False
    """SLURP's metrics take a reply's values as they are written, with no normalising."""

    one_order: bool = False
    """A judge is asked about each pair in one order only."""
    prompt_as_words: bool = False
    """A judge reads the words of the user's prompt, and never how they were said."""
    quality_every_second: bool = False
    """DNSMOS rates a window at every second of a clip."""
    classifies_whole_clips: bool = False
    """FunASR's and SpeechBrain's models take a clip in one piece, however long it is."""


_ALL = (
    Protocol(name="default"),
    Protocol(
        name="leaderboard",
        task="transcribe",
        suite_table="leaderboard",
        leaderboard_scorer=True,
        chunk_columns=("parent_id", "chunk_index"),
    ),
    Protocol(
        name="paper",
        suite_table="paper",
        noise_by_level=True,
        bootstrap=True,
        leading_metrics=("f1_weighted", "entity_f1"),
        cliff_from_faintest_noise=True,
        as_written=True,
        transcript_normalizer="whisper-basic",
        raw_cjk=True,
        mean_of_rates=True,
        label_by_prefix=True,
        mmsu_scorer=True,
        lists_empty_options=True,
        always_offers_choices=True,
        plain_answers=True,
        bracketed_slots=True,
        slurp_scorer=True,
        one_order=True,
        prompt_as_words=True,
        quality_every_second=True,
        classifies_whole_clips=True,
    ),
    Protocol(name="mmau", task="choose", suite_table="mmau", mmau_scorer=True),
)
PROTOCOLS = {protocol.name: protocol for protocol in _ALL}


def protocol_named(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise InputError(f"Unknown protocol {name!r}. {suggest(name, PROTOCOLS)}")
    return PROTOCOLS[name]
