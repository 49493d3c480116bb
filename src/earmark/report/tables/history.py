"""The table of each system's figure across stored runs."""

from collections.abc import Iterator

from earmark.report.document import Document, PastRun
from earmark.report.tables.grid import Grid
from earmark.report.wording import words


def history_tables(document: Document) -> Iterator[Grid]:
    for part in document["parts"]:
        runs = [run for run in document.get("history", ()) if run["part"] == part["name"]]
        systems = list(dict.fromkeys(system for run in runs for system in run["figures"]))
        metric = part["metrics"][0]
        rows = [
            [
                run["created"][:10],
                run["run"],
                *(
                    words.figure(run["figures"][s], metric["unit"]) if s in run["figures"] else ""
                    for s in systems
                ),
                _remarks(run),
            ]
            for run in runs
        ]
        title = f"{words.metric_name(metric['name'], part['task'])} across runs"
        title += f", {part['name']}" * (len(document["parts"]) > 1)
        note = (
            "A remark says how a run differs from this one, so that its figures may differ for "
            "that reason. `earmark gate OLD NEW` tests whether a change is real."
        )
        if rows:
            yield Grid(title, ["date", "run", *systems, "remarks"], rows, note, labels=2)


def _remarks(run: PastRun) -> str:
    remarks = [f"other {what}" for what in run["differs"]]
    remarks += ["stored replies only"] * (not run["asked"]) + ["incomplete"] * (not run["complete"])
    return ", ".join(remarks)
