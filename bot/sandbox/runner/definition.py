"""A workflow file, and as much of GitHub's expression language as the agent workflow uses."""

import re
from collections.abc import Mapping
from typing import Any

import yaml

from bot.sandbox.model import Repository
from bot.sandbox.model.hub import Json

# For each context, such as `inputs`, its values.
Contexts = Mapping[str, Mapping[str, str]]

_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}")
_TERM = re.compile(r"'([^']*)'|(\w+)\.([\w-]+)")


def definition(repo: Repository, path: str, revision: str = "HEAD") -> Json | None:
    text = repo.read(path, revision)
    # Every scalar stays text, so the key `on` does not become True.
    return None if text is None else dict(yaml.load(text, yaml.BaseLoader))


def evaluate(expression: str, contexts: Contexts) -> str:
    """Properties and strings, joined by `||`. Anything else is an error, never a guess."""
    for term in expression.split("||"):
        match = _TERM.fullmatch(term.strip())
        if match is None:
            raise NotImplementedError(f"the sandbox cannot evaluate {expression!r}")
        if value := contexts[match[2]].get(match[3], "") if match[2] else match[1]:
            return value
    return ""


def expand(text: Any, contexts: Contexts) -> str:
    return _EXPRESSION.sub(lambda match: evaluate(match[1], contexts), str(text))
