"""The command line. A command is a module with `configure` and `execute`, loaded when named."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from earmark.cli.command import Command
from earmark.cli.output import USAGE
from earmark.cli.streams import prepare_streams
from earmark.errors import EarmarkError, suggest
from earmark.version import __version__

COMMANDS = {
    "demo": "compare two local models on the clips that come with earmark",
    "run": "have systems answer your audio, and compare them",
    "score": "compare replies that are already in a file",
    "report": "list, reopen or rescore stored runs, in any format",
    "review": "get a verdict with no references, by listening where the systems differ",
    "gate": "fail when a candidate run is worse than a baseline",
    "judge": "judge which of several assistants gives better spoken replies",
    "label": "label pairs of spoken replies yourself, in a local page",
    "blueprint": "describe how a clip sounds, as JSON",
    "questions": "have a model write questions about your transcripts",
    "choices": "make multiple-choice items from a labelled set",
    "export": "write out the degraded or made audio that systems hear",
    "list": "show the providers, keys, named systems, tasks and suites",
}

INTERRUPTED = 130
_RESUMABLE = ("demo", "run", "judge", "blueprint", "questions", "choices")


def parser(command: str | None) -> argparse.ArgumentParser:
    """The parser, with the flags of `command` alone, so that no other is imported."""
    top = argparse.ArgumentParser(
        prog="earmark",
        description="Which voice model should you ship on your audio, how does it fail, "
        "and is the difference real?",
        epilog="Start with `earmark demo`. `earmark COMMAND --help` shows a command's flags.",
        allow_abbrev=False,
    )
    top.add_argument("--version", action="version", version=f"earmark {__version__}")
    commands = top.add_subparsers(
        dest="command", metavar="COMMAND", required=True, parser_class=Command
    )
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        own = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        if name == command:
            import_module(f"earmark.cli.{name}").configure(own)
    return top


def main(argv: Sequence[str] | None = None, *, owns_process: bool = False) -> int:
    """Run one command, and return its exit status."""
    words = [*(sys.argv[1:] if argv is None else argv)]  # `list` here may be the command.
    if not words:
        parser(None).print_help(sys.stderr)
        return USAGE
    if words[0] not in COMMANDS and not words[0].startswith("-"):
        parser(None).error(f"there is no command {words[0]!r}. {suggest(words[0], COMMANDS)}")
    try:
        args = parser(words[0]).parse_args(_negatives_joined(words))
        if owns_process and args.command in _RESUMABLE:
            from earmark.systems.python import loading  # Late, so that `--help` stays quick.

            loading.owns_process = True
        status: int = import_module(f"earmark.cli.{args.command}").execute(args)
        sys.stdout.flush()
    except (EarmarkError, OSError) as error:
        from earmark.report.wording.printable import printable

        print(f"earmark: {printable(str(error))}", file=sys.stderr)
        return USAGE
    except KeyboardInterrupt:
        kept = " What was finished is stored; the same command goes on from there."
        print(f"\nStopped.{kept if words[0] in _RESUMABLE else ''}", file=sys.stderr)
        return INTERRUPTED
    return status


def start() -> NoReturn:
    """The `earmark` program. Settings for a whole process are made here, and never on import."""
    if sys.argv[1:2] in (["run"], ["demo"], ["judge"], ["blueprint"]):
        from earmark.cli.allocator import keep_freed_memory

        keep_freed_memory()
    else:
        # Our own matrices are small: a pool of BLAS threads takes longer to start than it saves.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Rows and replies hold no cycles, and there may be millions of them. But each of PyAV's
    # containers is a cycle that holds 100 kB, so only a command without audio can collect rarely.
    gc.set_threshold(200_000 if sys.argv[1:2] == ["score"] else 10_000, 50, 100)
    prepare_streams()
    status = main(owns_process=True)
    if status == INTERRUPTED:
        # A normal exit would wait for a model's step.
        sys.stderr.flush()
        os._exit(status)
    gc.freeze()
    sys.exit(status)


def _negatives_joined(words: Sequence[str]) -> list[str]:
    """argparse takes the `-5,0` of `--snr -5,0` for a flag."""
    joined: list[str] = []
    for word in words:
        if joined[-1:] == ["--snr"] and word[:1] == "-" and word[1:2].isdigit():
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
