"""What a person sees."""

import contextlib
import os
import pty
import subprocess
import sys

from bot.cli import demo_iterate
from tests.iterate.world import WRITE


def test_a_terminal_shows_time_left_running_units_verdicts_and_spend(world):
    agent = f"""[ $DELIVER_ITEM = a ] || await '[ -e "$OUT/go" ]'
        {WRITE}; echo '{{"total_cost_usd": 0.5}}'"""
    args = world.arguments(["a", "[red]b"], agent, "--for", "2h", max_cost=9)
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-m", "bot", *args],
        stdout=subprocess.DEVNULL,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "120"},
    )
    world.started.append(process)
    os.close(theirs)

    screen = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(ours, 65536):
            screen += chunk
            if b"1 done, 0 failed, 1 pending" in screen:
                (world.out / "go").touch()
    os.close(ours)

    assert process.wait() == 0
    for words in (" left", "spend $0.50 of $9.00", "building", "[red]b", "done, commit"):
        assert words in screen.decode()


def test_elsewhere_there_are_plain_lines_and_a_summary(world):
    args = world.arguments(["a"], WRITE)
    args.remove("--json")

    shown = world.deliver(*args).stdout

    assert "\x1b" not in shown
    for words in ("u001 a: building", "a: done", "list is exhausted", "Branch:    deliver/tidy"):
        assert words in shown


def test_the_demo_runs_as_it_says_and_leaves_nothing_behind(world, capsys):
    assert demo_iterate.run() == 0

    assert "5 done, 1 failed" in capsys.readouterr().out
    assert not (world.root / "state").exists()
    assert world.git("branch") == "* main"


def test_an_item_arrives_whole_in_an_ascii_locale(world, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)

    run = world.finish(world.start(["fix the café"], 'echo "$DELIVER_ITEM" > a'))

    assert (run.statuses, world.show("a")) == ({"fix the café": "done"}, "fix the café")
