"""`deliver serve`."""

from pathlib import Path

import typer

from bot.cli.operating import EnvFile, one_line_errors

app = typer.Typer()


@app.command()
def serve(env_file: EnvFile = Path(".env")) -> None:
    """Run the GitHub App: take webhooks and deliver pull requests."""
    import asyncio

    from bot.server.environment import environment
    from bot.server.settings import Settings

    with one_line_errors():
        settings = Settings.from_env(environment(env_file))

        from bot.server import process

        asyncio.run(process.serve(settings))
