"""What became of a reply, for the tasks that read an answer out of it."""

from collections.abc import Sequence

from earmark.systems.base import Reply
from earmark.tasks.base import Outcome
from earmark.text.replies.outcome import is_loop, is_refusal, visible

_HEADING = "the my final correct answer option choice label is".split()


def outcome_of(reply: Reply, parsed: bool) -> Outcome:
    """The reply's outcome, given whether an answer could be read from it.

    A reply that apologises and still answers is no refusal. One that loops or is cut short keeps
    that outcome even if it holds an answer, which the task then scores as given.
    """
    if reply.finish in ("refusal", "blocked"):
        return "refusal"
    text = visible(reply.text)
    if is_loop(text):
        return "loop"
    if reply.finish == "cut_short":
        return "cut_short"
    if parsed:
        return "ok"
    if not text.strip():
        return "empty"
    return "refusal" if is_refusal(text) else "unparsed"


def of_free_text(reply: Reply, text: str, references: Sequence[str]) -> Outcome:
    """Any `text` is an answer unless it declines, and a right answer may itself decline."""
    declines = is_refusal(text) and not any(map(is_refusal, references))
    return outcome_of(reply, bool(text) and not declines)


def in_prose(reply: Reply, answer: str | None) -> bool:
    """Whether an answer was read out of other words. A heading, a letter or markup is none."""
    if answer is None or len(reply.text) < 8 or reply.text == answer:
        return False
    # Every task imports this module, and these two take a tenth of a second to compile.
    from earmark.text.replies.decision import answer_parts
    from earmark.text.replies.lexicon import MARKS, Wording

    own = {*Wording(answer).words, *MARKS, *_HEADING}
    words = Wording(" ".join(answer_parts(visible(reply.text)))).words
    return sum(word not in own and not (len(word) == 1 and word <= "z") for word in words) > 1
