"""The flags that several commands share. Each is named as the option that it sets."""

import argparse
import json
from typing import Any

TASKS = (
    "transcribe (default), classify, extract, answer, choose, yesno, translate... (`earmark list`)"
)


def add_systems(parser: argparse.ArgumentParser, help: str) -> None:
    parser.add_argument(
        "-s",
        "--system",
        dest="systems",
        action="append",
        required=True,
        metavar="SYSTEM",
        help=help,
    )


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the data")
    add = group.add_argument
    add("--task", metavar="KIND", help=TASKS)
    add(
        "--target",
        metavar="COL",
        help="the column of truth (default: text, label, slots or answer)",
    )
    add("--labels", type=names, metavar="A,B", help="the allowed labels, if the data lacks some")
    add("--column", dest="columns", action=Pairs, metavar="OURS=THEIRS", help="map a column's name")
    add("--language", metavar="TAG", help="the language of rows that name none")
    add("--channel", help="one channel (0, left, a name), or `each` to take them one at a time")
    add("--replies", action="append", metavar="FILE", help="a file of replies, joined by id")
    add("--field", action="append", metavar="PATH", help="where JSON has its text: a.b[].text")
    add(
        "--assume",
        action=Pairs,
        metavar="NAME=VALUE",
        help="how to read a file that could mean two things: first_word, last_rows or header",
    )
    add("--limit", type=int, metavar="N", help="a seeded sample of N")
    add("--seed", type=int, metavar="N", help="for sampling, noise and tests (default: 42)")


def add_scoring(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("scoring").add_argument
    add(
        "--normalizer",
        metavar="NAME",
        help="standard (default), clean, whisper-basic, whisper-english, none",
    )
    add("--replacements", metavar="FILE", help="words or phrases to count as the same")
    add(
        "--keywords",
        metavar="FILE",
        help="key terms: hinted to the systems, and their recall shown",
    )
    add("--encoding", metavar="NAME", help="of files that are not Unicode, such as cp1251 or gbk")
    add("--by", action="append", metavar="COL", help="slice the results; A+B slices by both")
    add(
        "--cluster",
        metavar="COL",
        help="resample whole groups (default: speaker, if there are enough)",
    )
    add(
        "--missing",
        choices=("skip", "worst"),
        help="leave failed calls out (default), or score them as wrong",
    )
    add("--protocol", choices=("default", "paper"), help="`paper` follows a paper, flaws included")
    add(
        "--set",
        dest="settings",
        action=Settings,
        metavar="NAME=VALUE",
        help="a setting of the task",
    )


def add_asking(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("conditions and suites").add_argument
    add("--snr", type=numbers, metavar="20,10,5,0", help="add noise at these levels, in dB")
    add("--noise", metavar="PATH", help="a file, a folder or `white` (default: built-in noise)")
    add("--telephone", action="store_true", default=None, help="add a telephone line")
    add("--reverb", type=numbers, metavar="SECONDS", help="add rooms with these decay times (RT60)")
    add("--packet-loss", type=numbers, metavar="PERCENT", help="add lines that drop these shares")
    add("--tier", metavar="NAME", help="one of the suite's tiers")
    add(
        "--source",
        dest="sources",
        action=Pairs,
        metavar="NAME=PATH",
        help="your own data for a suite's source",
    )


def add_calling(parser: argparse.ArgumentParser, *, planning: bool = True) -> None:
    """`planning` adds the flags that only a comparison can use."""
    add = parser.add_argument_group("calls").add_argument
    add("--store", metavar="DIR", help="where replies and runs are kept (default: .earmark)")
    add("--concurrency", type=int, metavar="N", help="the most calls in flight, for each system")
    add("--timeout", type=float, metavar="SECONDS", help="for one whole call")
    add("--budget", type=float, metavar="USD", help="stop before this sum would be passed")
    add(
        "--fresh",
        nargs="?",
        type=float,
        const=True,
        metavar="HOURS",
        help="ask again, unless the stored reply is newer than HOURS",
    )
    add(
        "--ray",
        nargs="?",
        const=True,
        metavar="ADDRESS",
        help="run local models on Ray: here, or on a cluster",
    )
    if planning:
        add(
            "--dry-run",
            action="store_true",
            default=None,
            help="show the calls and their cost, and make none",
        )
        add(
            "--until-decided",
            action="store_true",
            default=None,
            help="stop asking a system once its rank is settled",
        )


def add_output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add(
        "--json",
        action="store_true",
        help="the result as JSON on standard output, and nothing else",
    )
    add(
        "--details",
        action="store_true",
        help="also show every metric, the commonest errors and the worst samples",
    )
    add("--items", metavar="FILE", help="a JSON line for each sample, system and condition")
    add("--html", metavar="FILE", help="the report page")
    add("--no-audio", action="store_true", help="leave the audio out of the page")
    add("--markdown", metavar="FILE", help="the tables and the verdict, for a pull request")
    add("--csv", metavar="FILE", help="a row for each figure")
    add("--latex", metavar="FILE", help="the tables, for a paper")
    add("--plots", metavar="DIR", help="the plots, as SVG files")


def options(args: argparse.Namespace, known: type) -> Any:
    """The flags that were given and that `known`, a class of api.options, has."""
    given = vars(args).items()
    return {
        name: value for name, value in given if value is not None and name in known.__annotations__
    }


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def numbers(text: str) -> list[float]:
    try:
        if found := [float(number) for number in names(text)]:
            return found
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers, such as 20,10,5")


class Pairs(argparse.Action):
    """Gathers a repeated NAME=VALUE into a dictionary."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        _: Any = None,
    ) -> None:
        name, equals, value = values.partition("=")
        if not equals or not name.strip():
            raise argparse.ArgumentError(self, f"write {self.metavar}, not {values!r}")
        gathered, name, read = getattr(namespace, self.dest) or {}, name.strip(), self.read(value)
        if gathered.get(name, read) != read:
            raise argparse.ArgumentError(self, f"{name} is given twice, with different values")
        setattr(namespace, self.dest, gathered | {name: read})

    def read(self, value: str) -> Any:
        return value


class Settings(Pairs):
    """A value is JSON where it can be, and text otherwise."""

    def read(self, value: str) -> Any:
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return value
