"""Models that know each row's truth: one puts it in several natural ways, and one avoids it."""

import json
import re
from itertools import product

from earmark.tasks.closed.describe import OFFER
from earmark.text.language import english_name

NOTHING = "no background sound"
# VoicePro-Bench's names for MELD's classes.
FEELINGS = {
    "joy": "happy",
    "sadness": "sad",
    "anger": "angry",
    "fear": "fearful",
    "surprise": "surprised",
    "disgust": "disgusted",
}


class Rows:
    """Finds the row that a request is about, by its sound and the first line that it asks."""

    def __init__(self, parts):
        self._rows = {}
        for part in parts:
            for sample, condition in product(part.samples, part.conditions):
                sound = condition.apply(sample.clips[0], sample.id).digest()
                self._rows[sound, _opening(part.task.ask(sample, []))] = sample.fields
                if part.task.kind == "describe" and part.task.rounds == 3:
                    self._rows[sound, OFFER.partition("\n")[0]] = sample.fields

    def of(self, request):
        return self._rows[request.clips[0].digest(), _opening(request)]


def _opening(request):
    return request.messages[0].text.partition("\n")[0]


def answers(row, request, *, to_the_letter):
    """Several right replies, and a wrong one.

    With `to_the_letter` the replies keep to the form that the paper's own scorer needs.
    """
    prompt = request.messages[-1].text
    if "reply_words" in row:
        return ["A person reads aloud."], "Birds."
    if request.transcription:
        return _transcripts(row["text"], to_the_letter), ""
    if options := dict(re.findall(r"(?m)^([A-J])\. (.+)$", prompt)):
        return _choices(row, options, to_the_letter and "task_name" in row)
    if labels := re.search(r"(?m)^Labels: (.+)$", prompt):
        other = next(label for label in labels[1].split(", ") if label != row["label"])
        return _labels(row["label"], to_the_letter and "slurp_id" in row), other
    if "yes or no" in prompt:
        yes = ["yes", "Yes, I can hear it.", "**Yes**, though it is faint.", "The answer is yes."]
        no = ["no", "No, there is only speech.", "No, I can't hear that.", '{"answer": "No"}']
        return (yes, "No.") if row["answer"] == "yes" else (no, "Yes.")
    if "these slots" in prompt:
        return _slots(row["slots"]), '{"no_such_slot": "zzz"}'
    if prompt.startswith("Which language"):
        names = [english_name(code) for code in row["languages"]]
        spoken = f"The speaker uses {' and '.join(names)}."
        return [", ".join(names), spoken, " & ".join(names), "- " + "\n- ".join(names)], "Welsh"
    if prompt.startswith("Translate"):
        text = row["translation"]
        return [text, f"{text}\n", f"<think>It is German.</think>{text}"], "ж"
    if "question" in row:
        text = row["answer"]
        forms = [text, f"{text.upper()}.", f"**Answer:** {text}", f"The answer is {text}."]
        return forms[: 2 if to_the_letter else None], "Unknown"
    return _descriptions(row["label"])


def _transcripts(text, to_the_letter):
    if to_the_letter and re.search("[\u3040-\u9fff]", text):  # The paper does not normalise these.
        return [text]
    return [text, text.lower(), f'"{text}"', f"<think>Let me listen.</think>\n{text}\n"]


def _choices(row, options, to_the_letter):
    truth = (row.get("answer") or row["label"]).replace("_", " ")
    letter = next(letter for letter, text in options.items() if text.replace("_", " ") == truth)
    other = next(letter for letter, text in options.items() if text.replace("_", " ") != truth)
    right = [letter, f"{letter}. {truth}", f"The answer is {letter}."]
    if not to_the_letter:
        right.append(f"Not {other}, but **({letter})**")
        if len(name := truth.partition(":")[0]) > 1:  # A lone letter is an option's letter.
            right += [name, f"I would say it is {name.lower()}."]
    return right, other


def _labels(label, to_the_letter):
    if to_the_letter:
        return [label, f"{label.capitalize()}.", f"{label}, I think"]
    word = FEELINGS.get(label, label)
    return [
        word.capitalize(),
        f"The speaker sounds {word}.",
        f"From the audio, the best label is **{label}**.",
        json.dumps({"label": word}),
    ]


def _slots(annotation):
    pairs = re.findall(r"\[(\w+) : ([^]]+)\]", annotation.lower())
    if not pairs:
        return ["{}", "None", "There are no slots in this request."]
    named = {name: [value for other, value in pairs if other == name] for name, _ in pairs}
    return [
        json.dumps(named),
        f"Here they are:\n```json\n{json.dumps({'slots': named}, indent=2)}\n```",
        ", ".join(f"[{name} : {value}]" for name, value in pairs),
        "\n".join(f"- {name}: {value}" for name, value in pairs),
    ]


def _descriptions(label):
    name = label.replace("_", " ")
    if label == NOTHING:
        return ["Nothing.", "There is no background noise.", "Only speech."], "I hear rain."
    right = [name, f"I can clearly hear {name}.", f"It sounds like {name}, and not like a harp."]
    return right, f"It is a harp, and not {name}."
