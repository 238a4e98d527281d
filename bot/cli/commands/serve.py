"""`deliver serve`."""

import os
import sys
from pathlib import Path

import typer

from bot.cli.operating import EnvFile

app = typer.Typer()


@app.command()
def serve(env_file: EnvFile = Path(".env")) -> None:
    """Run the GitHub App: take webhooks and deliver pull requests."""
    # The process is replaced, and keeps its id, to shed the 10 MiB that parsing arguments loads.
    # -P keeps the working directory off the import path, unless this code was found there.
    isolate = [] if Path(__file__).parents[3] == Path.cwd() else ["-P"]
    os.execv(sys.executable, [sys.executable, *isolate, "-m", "bot.server", str(env_file)])
