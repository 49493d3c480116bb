"""Word errors as the Open ASR Leaderboard counts them since August 2026."""

from collections.abc import Iterable

from earmark.text.align import Change, Step
from earmark.text.language import primary
from earmark.text.normalize import Normalizer
from earmark.text.prose import counted
from earmark.text.scripts import has_unspaced
from earmark.text.transcripts import compounds

NOTE = (
    "WER follows the Open ASR Leaderboard's rules of August 2026, but for its list of names' "
    "spellings. It does not compare with the leaderboard's earlier figures. Every other figure "
    "follows earmark's own rules."
)
IGNORED = ["ignore", "time", "segment", "in", "scoring"]
"""The words of a reference that marks a stretch as not to be scored."""


def unspaced_notes(references: Iterable[str]) -> list[str]:
    if not (count := sum(map(has_unspaced, references))):
        return []
    return [
        f"A script without spaces is in {counted(count, 'reference')}. The leaderboard splits on "
        "spaces alone, so a whole phrase there is one word, and that WER says little. earmark's "
        "default rules count such text by character."
    ]


def compare(
    normalizer: Normalizer, reference: str, reply: str, language: str | None
) -> tuple[list[str], list[str], list[Change]]:
    """Both sides' words, and the edits. Outside English, the reply can shorten the reference."""
    ref_tokens, hyp_tokens = normalizer.pair(reference, reply, language)
    if ref_tokens == hyp_tokens:
        return ref_tokens, hyp_tokens, []
    if primary(language or "en") not in ("en", None):
        ref_tokens, hyp_tokens = compounds.joined(ref_tokens, hyp_tokens)
    return ref_tokens, *compounds.merged(ref_tokens, hyp_tokens)


def steps(ref_tokens: list[str], hyp_tokens: list[str], changes: list[Change]) -> list[Step]:
    """The alignment that has exactly these edits."""
    found: list[Step] = []
    done = 0
    for tag, at, reply_at in changes:
        found += (Step("equal", word, word) for word in ref_tokens[done:at])
        done = at + (tag != "insert")
        if tag == "replace":
            found.append(Step("substitute", ref_tokens[at], hyp_tokens[reply_at]))
        elif tag == "delete":
            found.append(Step("delete", ref_tokens[at], ""))
        else:
            found.append(Step("insert", "", hyp_tokens[reply_at]))
    return found + [Step("equal", word, word) for word in ref_tokens[done:]]
