"""A spreadsheet's value as its cell showed it: 7 under the format `000` is `007`."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005F)_")
_DECORATION = re.compile(r"\[\$([^-\]]*+)[^\]]*+\]|\[[^\]]*+\]|[_*].")
_NUMBER = re.compile(r"([^0#?/]*+)([0#,]++)(?:\.([0#]++))?([^0#?/]*+)")
_DATE_PART = re.compile(r'"[^"]*"|\\.|am/pm|y+|m+|d+|h+|s+|\.0+', re.IGNORECASE)
_LOCAL_DATES = ("General", "mm-dd-yy", "m/d/yy h:mm")
"""Excel shows these in the reader's own style, which the file does not record."""


def shown(value: object, code: str) -> str:
    if isinstance(value, str):
        return _ESCAPE.sub(lambda m: chr(int(m[1], 16)), value).replace("\r\n", "\n").strip()
    if isinstance(value, bool):
        return str(value).upper()
    code = _DECORATION.sub(lambda m: m[1] or "", code[:255].partition(";")[0])
    if isinstance(value, int | float):
        return _number(value, code)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
        return clock.rstrip("0").rstrip(".")
    if isinstance(value, date | time) and code not in _LOCAL_DATES:
        return _date(value, code)
    return str(value).removesuffix(" 00:00:00")


def _number(value: float, code: str) -> str:
    general = str(value) if isinstance(value, int) else f"{value:.15g}"
    code = code.replace('"', "").replace("\\", "")
    if re.fullmatch(r"0[0 -]*[ -]0+", code) and general.isdigit():  # A phone number or post code.
        if len(digits := list(general.zfill(code.count("0")))) == code.count("0"):
            return "".join(digits.pop(0) if mark == "0" else mark for mark in code)
        return general
    if not (match := _NUMBER.fullmatch(code)):
        return general
    before, whole, fraction, after = match.groups("")
    exact = abs(Decimal(general)) * (100 if "%" in after else 1)
    rounded = exact.quantize(Decimal(10) ** -len(fraction), ROUND_HALF_UP, Context(prec=999))
    left, _, right = format(rounded, ",f" if "," in whole else "f").partition(".")
    right = right.rstrip("0").ljust(fraction.count("0"), "0")
    figure = left.zfill(whole.count("0")) + (f".{right}" if right else "")
    return f"{'-' if value < 0 else ''}{before}{figure}{after}".strip()


def _date(value: date | time, code: str) -> str:
    if isinstance(value, time):
        value = datetime.combine(date(1900, 1, 1), value)
    hour = "%I" if "am/pm" in code.lower() else "%H"

    def part(match: re.Match[str]) -> str:
        token = match[0].lower()
        if token[0] in '"\\':
            return match[0].strip('"').removeprefix("\\")
        if token[0] == ".":
            return value.strftime(".%f")[: len(token)]
        beside_colon = ":" in code[max(0, match.start() - 1) : match.end() + 1]
        forms = {
            "y": ("%y", "%y", "%Y"),
            "m": ("%M",) if beside_colon else ("%m", "%m", "%b", "%B"),
            "d": ("%d", "%d", "%a", "%A"),
            "h": (hour,),
            "s": ("%S",),
            "a": ("%p",),
        }[token[0]]
        text = value.strftime(forms[min(len(token), len(forms)) - 1])
        return text.removeprefix("0") if len(token) == 1 else text

    return _DATE_PART.sub(part, code)
