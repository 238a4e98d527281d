"""Assembles an operation from `queries/` with the fragments that it uses."""

import re
from functools import cache
from importlib.resources import files

_DEFINITION = re.compile(r"(?:query|mutation|fragment) (\w+)")
_SPREAD = re.compile(r"\.\.\.(\w+)")

# Older GitHub Enterprise Server versions fail a whole query that names this field.
STACK_FIELD = "stackEntry { position }"


@cache
def definitions() -> dict[str, str]:
    """Every operation and fragment by name. Each begins at the start of a line."""
    found = {}
    for file in (files(__package__) / "queries").iterdir():
        text = re.sub(r"#.*", "", file.read_text(encoding="utf-8"))
        for part in re.split(r"\n(?=\w)", text):
            if match := _DEFINITION.match(part):
                found[match[1]] = " ".join(part.split())
    return found


@cache
def document(operation: str, stacks: bool = True) -> str:
    names = [operation]
    for name in names:
        spreads = dict.fromkeys(_SPREAD.findall(definitions()[name]))
        names.extend(spread for spread in spreads if spread not in names)
    text = "\n".join(definitions()[name] for name in names)
    return text if stacks else text.replace(STACK_FIELD, "")
