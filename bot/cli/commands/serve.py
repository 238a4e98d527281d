"""`deliver serve`."""

from pathlib import Path

import typer

from bot.cli.operating import EnvFile, load_settings, one_line_errors

app = typer.Typer()


@app.command()
def serve(env_file: EnvFile = Path(".env")) -> None:
    """Run the GitHub App: take webhooks and deliver pull requests."""
    import asyncio

    settings = load_settings(env_file)

    from bot.server import process

    with one_line_errors():
        asyncio.run(process.serve(settings))
