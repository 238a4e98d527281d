"""`deliver scaffold`, the stored format, and commands that are refused."""

import json
import shutil
from pathlib import Path

import pytest

from tests.iterate.world import BRANCH, PRELUDE, WRITE, plan, roles

FORMAT_1 = Path(__file__).parent / "format-1"


def test_scaffold_writes_a_workspace_outside_the_tree_which_iterate_then_uses(world):
    terms = ("--slug", "Tidy", "--goal", "Tidy up", "--mode", "finite", "--duration", "2h30m")
    path = Path(world.deliver("scaffold", *terms).stdout.strip())

    names = {str(each.relative_to(path)) for each in path.rglob("*")}
    prompts = ("initialiser", "builder", "sub-subagent", "measurement", "planner")
    assert {"progress.md", "run-card.md", "cheatsheet.md", "units"} <= names
    assert {f"prompts/{name}.md" for name in prompts} <= names
    assert not path.is_relative_to(world.repo)
    assert "Tidy up" in (path / "run-card.md").read_text()
    assert [each.name for each in path.rglob("*.md") if "2h30m" in each.read_text()] == [
        "progress.md"
    ]

    (path / "prompts" / "builder.md").write_text("My own words")
    world.deliver("scaffold", *terms)
    agent = roles(builder="cp \"$(sed -n '2s/^- //p')\" a", planner=plan("a"))
    run = world.deliver("iterate", "tidy  up", "--slug", "tidy", "--agent", PRELUDE + agent)

    assert (run.code, world.show("a")) == (0, "My own words")
    assert "finite, 2h30m" in run.stdout


def test_a_workspace_of_format_1_still_opens(world):
    """The folder was written by the first release. Never regenerate it."""
    shutil.copytree(FORMAT_1, world.workspace)
    progress = world.workspace / "progress.md"
    progress.write_text(progress.read_text().replace("BASE", world.git("rev-parse", "HEAD")))
    message = "tidy: a\n\nDeliver-Unit: tidy b0e8de8d4e6b"
    identity = ("-c", "user.name=A", "-c", "user.email=a@b")
    world.git("branch", BRANCH, world.git(*identity, "commit-tree", "@:", "-p", "@", "-m", message))

    run = world.iterate(None, check="true")

    assert run.statuses == {"a": "done", "idle": "failed", "built": "done", "later": "done"}
    assert (world.calls(), run["cost_usd"]) == (["later"], 1.25)


def test_a_newer_or_corrupt_workspace_is_refused_by_name(world):
    world.iterate(["a"])
    with (world.workspace / "progress.md").open("a") as progress:
        progress.write('- x <!-- {"meter":{},"unit":{"id":"../x","item":"","key":""}} -->\n')
    assert "progress.md is corrupt" in world.iterate(["a"]).said

    (world.workspace / "workspace.json").write_text(json.dumps({"format": 2}))
    assert "has format 2" in world.iterate(["a"]).said


def test_a_workspace_serves_one_goal(world):
    world.iterate(["a"])

    run = world.iterate(["a"], goal="something else", slug="tidy")

    assert (run.code, "belongs to the goal 'tidy'" in run.said) == (2, True)


def test_goals_in_any_script_get_slugs_of_their_own(world):
    answers = [world.deliver("scaffold", "--goal", goal, "--json") for goal in ("修复", "加固")]

    assert answers[0]["slug"] != answers[1]["slug"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--for", "90"], "not a duration"),
        (["--for", "0"], "more than zero"),
        (["--jobs", "0"], "from 1 to 64"),
        (["--slug", "../x"], "cannot be a slug"),
        (["--check", ""], "--check is empty"),
        (["--mode", "forever"], "finite or open-ended"),
        (["--model", "huge=x"], "small, medium or large"),
        (["--model", "large=x", "--ceiling", "small"], "at or below the ceiling"),
        (["--max-cost", "nan"], "more than zero"),
        (["--workspace", "inside"], "outside the working tree"),
        (["--workspace", ".."], "is not a workspace"),
    ],
)
def test_a_bad_option_is_refused_before_any_agent_starts(world, options, cause):
    run = world.iterate(["a"], WRITE, *options)

    assert (run.code, run.stdout, world.calls()) == (2, "", [])
    assert cause in run.said


def test_it_needs_a_repository_with_a_commit(world, monkeypatch):
    world.git("update-ref", "-d", "HEAD")
    assert "no commit to start from" in world.iterate(["a"]).said

    monkeypatch.chdir(world.out)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(world.root))
    assert "inside a git repository" in world.iterate(["a"]).said
