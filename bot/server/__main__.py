"""`python -m bot.server [ENV_FILE]`, which is what `deliver serve` becomes."""

import asyncio
import importlib
import sys
from pathlib import Path

from bot.server.environment import SettingsError, environment


def _import_structlog_alone() -> None:
    """Where Rich is installed structlog loads it, 4 MiB, for colours that we never print."""
    sys.modules["rich"] = None  # type: ignore[assignment]
    try:
        importlib.import_module("structlog")
    finally:
        del sys.modules["rich"]


def main(env_file: str = ".env") -> int:
    _import_structlog_alone()
    from bot.server import process
    from bot.server.settings import Settings

    try:
        asyncio.run(process.serve(Settings.from_env(environment(Path(env_file)))))
    except SettingsError as error:
        print(f"deliver: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
