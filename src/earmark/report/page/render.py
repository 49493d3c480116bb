"""Fills the page's template with the result, the samples, the scripts and the styles."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import orjson
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from earmark.report.analysis.part import Analysis
from earmark.report.document import Document
from earmark.report.page.opening import opening
from earmark.report.page.samples import gather
from earmark.report.page.sections import Section
from earmark.report.result.figures import signatures
from earmark.report.tables.decision import decision_table
from earmark.report.tables.history import history_tables
from earmark.report.tables.layout import views
from earmark.report.wording.remarks import fault_lines, notes
from earmark.runner.record import Trial
from earmark.tasks.part import Part

_HERE = Path(__file__).parent

_SCRIPTS = (
    "text", "items", "cards", "timeline", "player", "replay", "address", "list", "tables", "start",
)  # fmt: skip


def render(
    document: Document,
    analyses: Sequence[Analysis],
    with_audio: Callable[[Trial], Part | None] | None,
) -> str:
    """The whole page as HTML. Without `with_audio`, it holds no recordings."""
    files = (_HERE / "scripts" / f"{name}.js" for name in _SCRIPTS)
    script = '"use strict";\n' + "\n".join(file.read_text(encoding="utf-8") for file in files)
    samples = gather(document, [a.each[0] for a in analyses if not a.task.spoken], with_audio)
    pages = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template("page.html").render(
        document=document,
        opening=opening(document),
        decision=decision_table(document),
        history=list(history_tables(document)),
        sections=list(map(Section, views(document))),
        faults=fault_lines(document),
        notes=notes(document),
        signatures=signatures(document),
        samples=samples,
        # With no "<" in it, no reply can end the script element that carries it.
        data=orjson.dumps(samples.payload()).decode().replace("<", "\\u003c"),
        style=(_HERE / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
