"""Writes the files that were asked for, and prints a report."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.errors import EarmarkError

if TYPE_CHECKING:
    from earmark.cli.guard import Output
    from earmark.report.report import Report

USAGE, INCOMPLETE = 2, 3
_FILES = ("items", "html", "markdown", "csv", "latex")


def outputs_of(args: argparse.Namespace) -> "list[Output]":
    """The files that a command may write."""
    from earmark.cli.guard import Output

    names = {flag: getattr(args, flag, None) for flag in _FILES}
    outputs = [Output(f"--{flag}", name) for flag, name in names.items() if name is not None]
    if plots := getattr(args, "plots", None):
        # Plots are named after the result's parts, so any SVG file in their folder may be one.
        folder = Output("--plots", plots).path
        names_there = {path.name for path in folder.glob("*.svg") if not path.is_dir()}
        names_there |= {
            output.path.name
            for output in outputs
            if output.path.suffix == ".svg" and output.path.resolve().parent == folder.resolve()
        }
        outputs += [Output("--plots", Path(plots, name)) for name in names_there or ["plot.svg"]]
    return outputs


@contextmanager
def guarded(args: argparse.Namespace, *more: "Output") -> Iterator[None]:
    """The block in which a command reads its inputs. An output that is one of them is refused."""
    from earmark.cli import guard, inputs

    outputs = [*outputs_of(args), *more]
    if outputs:
        guard.check(outputs, inputs.named_by(args), store_of(args))
    with guard.watching(outputs):
        yield


def store_of(args: argparse.Namespace) -> Path:
    return Path(args.store or ".earmark").expanduser()


def show(report: "Report", args: argparse.Namespace) -> int:
    """Write the files, then print, so that a failure to print loses none. Returns the status."""
    from earmark.report.wording.printable import printable
    from earmark.writing import descriptor

    files = list(_files(report, args))
    streams = [file for file in files if descriptor(file[0]) in (1, 2)]
    failures = [write(*file) for file in files if file not in streams]
    try:
        _print(report, args)
        sys.stdout.flush()
        failures += [write(*stream) for stream in streams]
    finally:
        for failure in filter(None, failures):
            print(f"earmark: {printable(failure)}", file=sys.stderr)
    return USAGE if any(failures) else 0 if report.complete else INCOMPLETE


def write_json(text: str) -> None:
    """JSON is UTF-8, whatever the terminal's encoding."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")
    print(text)


def _print(report: "Report", args: argparse.Namespace) -> None:
    from earmark.report.wording.printable import printable
    from earmark.report.wording.remarks import fault_lines

    document = report._document
    if args.json:
        write_json(report.to_json())
        for line in fault_lines(document):
            print(printable(line), file=sys.stderr)
    else:
        from earmark.report.formats.terminal import console, print_result

        print_result(document, console(), report._analyses if args.details else None)


def _files(report: "Report", args: argparse.Namespace) -> Iterator[tuple[Path, Iterable[bytes]]]:
    """Each file with its content, which is made only as it is written."""
    import orjson

    def text(make: Callable[[], str]) -> Iterator[bytes]:
        yield make().encode()

    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    contents = {
        "items": (orjson.dumps(item, option=options) for item in report.items()),
        "html": text(lambda: report.to_html(audio=not args.no_audio)),
        "markdown": text(report.to_markdown),
        "csv": text(report.to_csv),
        "latex": text(report.to_latex),
    }
    yield from ((Path(name), contents[flag]) for flag in _FILES if (name := getattr(args, flag)))
    for name, svg in report.plots().items() if args.plots else ():
        yield Path(args.plots, f"{name}.svg"), [svg.encode()]


def write(path: Path, content: Iterable[bytes]) -> str | None:
    """Write one file. A failure is returned as a message, so that the others are still written."""
    from earmark.writing import descriptor, write_file

    try:
        write_file(path, content)
    except OSError as error:
        if not (isinstance(error, BrokenPipeError) and descriptor(path) in (1, 2)):
            return f"Cannot write {path}: {error.strerror or error}."
    except Exception as error:
        return f"Cannot write {path}: {error if isinstance(error, EarmarkError) else repr(error)}"
    return None
