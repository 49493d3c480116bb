"""A command's parser, which drops no word that the user typed."""

import argparse
from typing import Any


class _Once(argparse.Action):
    """A flag with one value. argparse would keep the last of two, and drop the first in silence."""

    def __call__(self, parser: Any, namespace: Any, values: Any, _: Any = None) -> None:
        first = parser.given.setdefault(self.dest, values)
        if first is not values and isinstance(values, list):  # --snr 10 --snr 0 is --snr 10,0.
            first += [value for value in values if value not in first]
        elif first != values:
            raise argparse.ArgumentError(self, "it is given twice, and takes only one value")
        setattr(namespace, self.dest, first)


class Command(argparse.ArgumentParser):
    """Reports unknown words with this command's usage, where argparse would show the program's."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _Once)
        self.given: dict[str, Any] = {}

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.given.clear()
        parsed, strays = super().parse_known_args(args, namespace)
        if flags := [word.partition("=")[0] for word in strays if word.startswith("-")]:
            from difflib import get_close_matches

            near = get_close_matches(flags[0], self._option_string_actions, n=1, cutoff=0.7)
            hint = f"Did you mean {near[0]}?" if near else f"`{self.prog} --help` lists them."
            self.error(f"there is no flag {flags[0]}. {hint}")
        if strays:
            self.error(
                f"unexpected {strays[0]!r}. Repeat a flag for each of its values, "
                "and put quotes around a value with spaces."
            )
        return parsed, strays
