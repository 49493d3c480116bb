"""A row's multiple-choice options, and which of them is right."""

import re
from collections.abc import Sequence
from typing import Literal

from earmark.data.sample import Sample
from earmark.tasks.labels import as_label, folded, label_of
from earmark.text.replies.choice import LETTERS, read_choice
from earmark.text.replies.label import Synonyms, read_label
from earmark.text.replies.outcome import visible
from earmark.text.replies.yesno import read_yesno

Options = Sequence[str | None]
"""By letter. None is an empty slot; the text "None" is an option like any other."""
TruthForm = Literal["auto", "letter", "text"]

_COLUMNS = [f"choice_{letter}" for letter in LETTERS.lower()]
_LETTERED = re.compile(r"\(?([A-J])(?:[.):]\s*(.*))?", re.I | re.S)


def options_of(sample: Sample) -> list[str | None]:
    """From the `options` column, or else from `choice_a`, `choice_b` and so on."""
    cells = sample.fields.get("options")
    if cells is None:
        last = max((n for n, name in enumerate(_COLUMNS) if name in sample.fields), default=-1)
        cells = [sample.fields.get(name) for name in _COLUMNS[: last + 1]]
    elif isinstance(cells, dict) and sorted(map(str.upper, cells)) == list(LETTERS[: len(cells)]):
        cells = [cells[key] for key in sorted(cells, key=str.upper)]
    if not isinstance(cells, list) or any(isinstance(cell, list | dict) for cell in cells):
        raise sample.fault(f"`options` must be a list of texts, not {cells!r:.60}.")
    options = [as_label(cell) for cell in cells]
    count = len(options) - options.count(None)
    if count < 2 or len(options) > len(LETTERS):
        count = count if count < 2 else len(options)
        raise sample.fault(
            f"a question needs two to ten options, and this has {count}. "
            "Give them as a list in `options`, or in columns choice_a, choice_b and so on."
        )
    return options


def has_own_letters(sample: Sample) -> bool:
    """Whether the options are written as "(A) Man", "(B) Woman"."""
    found = (_LETTERED.fullmatch(text or "") for text in options_of(sample))
    return all(m and m[2] and m[1].upper() == c for m, c in zip(found, LETTERS, strict=False))


def are_letters(options: Options) -> bool:
    """Whether an option's text is a letter other than its own, as a note's name may be."""
    return any(
        text and len(text) == 1 and text.upper() in LETTERS.replace(own, "")
        for own, text in zip(LETTERS, options, strict=False)
    )


def truth_form(samples: Sequence[Sample], target: str) -> TruthForm:
    """How to read a truth such as "B" where it is one option's letter and another's text."""
    unclear: Sample | None = None
    letters = texts = True
    for sample in samples:
        by_letter, by_text = _readings(sample, target)
        letters, texts = letters and bool(by_letter), texts and bool(by_text)
        if unclear is None and by_letter and by_text and by_letter != by_text:
            unclear = sample
    if unclear is None:
        return "auto"
    if letters == texts:
        raise unclear.fault(
            f"the truth {label_of(unclear, target)!r} is one option's letter and another's "
            "text. Say which is meant: --set truth_is=letter or --set truth_is=text."
        )
    return "letter" if letters else "text"


def right_option(sample: Sample, target: str, form: TruthForm) -> str:
    """The text of the right option."""
    by_letter, by_text = _readings(sample, target)
    if right := {"letter": by_letter, "text": by_text}.get(form, by_text or by_letter):
        return right
    wanted = {"letter": "the letter", "text": "the text"}.get(form, "the letter or the text")
    raise sample.fault(
        f"the truth {label_of(sample, target)!r:.80} is not {wanted} of an option: "
        f"{options_of(sample)!r:.300}."
    )


def listing(options: Options, *, empty: bool = False) -> str:
    """The options as a prompt shows them. With `empty`, a null slot is listed too."""
    return "\n".join(
        f"{letter}. {text}" for letter, text in zip(LETTERS, options, strict=False) if text or empty
    )


def read_by_text(reply: str, options: Options, synonyms: Synonyms | None) -> int | None:
    """The index of the option that a reply picks, where its words were asked for and no letter.

    So "C" is the note C if an option is, and only otherwise the third option.
    """
    texts = list(dict.fromkeys(filter(None, options)))
    whole = visible(reply)
    for form in (whole, whole.removeprefix("- ").removesuffix(".")):
        if form in texts:
            return options.index(form)
    places = {folded(text): options.index(text) for text in texts}
    letters = list(LETTERS.lower())
    if places.keys() == {"yes", "no"} and whole.strip("*(). ").lower() not in letters:
        return places.get(read_yesno(reply) or "")  # "No idea" has an option's word, and is none.
    if are_letters(options):
        label = read_label(reply, texts, synonyms)
        return None if label is None else options.index(label)
    return read_choice(reply, options, synonyms)


def _readings(sample: Sample, target: str) -> tuple[str | None, str | None]:
    """The option that the truth names if it is a letter, and if it is a text."""
    truth, options = label_of(sample, target), options_of(sample)
    alike = {text for text in options if text and folded(text) == folded(truth)}
    if not alike and has_own_letters(sample):
        alike = {t for t in options if t and folded(_LETTERED.sub(r"\2", t)) == folded(truth)}
    by_text = truth if truth in alike else alike.pop() if len(alike) == 1 else None
    if not (match := _LETTERED.fullmatch(truth)):
        return None, by_text
    by_letter = dict(zip(LETTERS, options, strict=False)).get(match[1].upper())
    agrees = not match[2] or folded(match[2]) == folded(by_letter or "")
    return by_letter if agrees else None, by_text
