"""The process's environment, filled in from a `.env` file."""

import io
import os
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream


class SettingsError(Exception):
    """The message is one line for the operator, and holds no secret."""


def read_env_file(path: Path) -> dict[str, str]:
    """Values exactly as written, with no `${...}` expansion. Empty when there is no file."""
    try:
        text = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    for binding in parse_stream(io.StringIO(text)):
        if binding.error:
            source = binding.original.string
            line = binding.original.line + source[: -len(source.lstrip())].count("\n")
            raise SettingsError(
                f"{path}, line {line}: expected NAME=value; put a value of several lines in quotes"
            )
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def environment(env_file: Path) -> dict[str, str]:
    """A variable that is set and not empty wins over the file."""
    return read_env_file(env_file) | {name: value for name, value in os.environ.items() if value}
