"""What the labelling page may ask for and save."""

from dataclasses import asdict
from typing import Any

from earmark.hashing import digest
from earmark.judge.fusion import LABELS, QUESTIONS
from earmark.judge.labelling.label_file import LabelFile
from earmark.judge.labelling.raters import rater_agreement
from earmark.judge.pairs import read_pairs
from earmark.judge.rubric import CRITERIA
from earmark.serving.server import PageServer, Response

_RATE = 48_000


class LabelServer(PageServer):
    package = __package__

    def __init__(self, sheet: LabelFile, port: int = 0) -> None:
        self.sheet = sheet
        name = f".{sheet.path.name}.{digest(sheet.rater)[:8]}.port"
        super().__init__(port, sheet.path.with_name(name))

    def get(self, path: list[str]) -> Response | None:
        sheet = self.sheet
        match path:
            case ["state"]:
                return Response.json(_state(sheet))
            case ["agreement"]:
                samples = read_pairs(sheet.path).samples if sheet.path.exists() else []
                return Response.json(asdict(rater_agreement(samples)))
            case ["audio", key, role] if key in sheet.items:
                item = sheet.items[key]
                *prompt, first, second = item.sample.clips
                replies = (second, first) if item.turned else (first, second)
                clips = dict(zip(("a", "b", "prompt"), (*replies, *prompt), strict=False))
                if role in clips:
                    return Response.audio(clips[role].load().at(_RATE))
        return None

    def post(self, path: list[str], body: Any) -> Response | None:
        match path, body:
            case ["labels", key], _ if key not in self.sheet.items:
                return None
            case ["labels", key], {"question": question, "label": label} if (
                question in QUESTIONS and label in LABELS
            ):
                self.sheet.save(key, question, label)
                return Response.json({})
        return Response.refusal("Send a question and a label.")


def _state(sheet: LabelFile) -> dict[str, Any]:
    labels = sheet.labels()
    return {
        "rater": sheet.rater,
        "questions": CRITERIA | {"overall": "All things considered, which would you rather get?"},
        "pairs": [
            {
                "key": key,
                "text": item.sample.fields["prompt_text"] if len(item.sample.clips) < 3 else None,
                "labels": labels.get(key, {}),
            }
            for key, item in sheet.items.items()
        ],
    }
