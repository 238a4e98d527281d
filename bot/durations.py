"""Lengths of time as people write them: `45s`, `2h30m`, `4 hours`, `overnight`."""

import re

LONGEST = 366 * 86400

_UNITS = {
    86400: ("d", "day", "days"),
    3600: ("h", "hr", "hrs", "hour", "hours"),
    60: ("m", "min", "mins", "minute", "minutes"),
    1: ("s", "sec", "secs", "second", "seconds"),
    0.001: ("ms",),
}
_SECONDS = {word: seconds for seconds, words in _UNITS.items() for word in words}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([a-z]+)"
_WHOLE = re.compile(rf"{_PART}(?:,? ?(?:and )?{_PART}){{0,3}}")


def parse_duration(text: str) -> float:
    """Seconds. Raises ValueError, with a message for the user, on anything else."""
    words = " ".join(text.lower().split())
    if words == "overnight":
        return 8 * 3600.0
    if words == "0":
        return 0.0
    parts = re.findall(_PART, words) if len(words) < 80 and _WHOLE.fullmatch(words) else []
    if not parts or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError(
            f"{text[:40]!r} is not a duration; write a number and a unit, such as 90s or 2h30m"
        )
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in parts)
    if seconds > LONGEST:
        raise ValueError(f"{text!r} is longer than the limit of a year")
    return seconds


def format_duration(seconds: float) -> str:
    """The short form, to the nearest second: `2h30m`."""
    left, parts = round(seconds), []
    for size, unit in ((86400, "d"), (3600, "h"), (60, "m"), (1, "s")):
        count, left = divmod(left, size)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"
