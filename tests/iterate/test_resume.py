"""Ctrl-C, kill -9, and a run that moves to another machine."""

import os
import shutil
import signal

import pytest

from tests.iterate.world import BRANCH, WRITE, WRITTEN, eventually, is_alive

HANG = 'echo $$ > "$OUT/pid"; exec sleep 60'
B_HANGS_ONCE = f"{WRITE}; if [ $DELIVER_ITEM = b ] && first b; then {HANG}; fi"
CHECK_HANGS_ONCE = f'{WRITTEN} && if [ ! -e "$OUT/pid" ]; then {HANG}; fi'


def hung(world):
    eventually(lambda: world.seen("pid"))
    return world.seen("pid")


def kill(process):
    process.kill()
    process.wait()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_cleanly_and_the_same_command_resumes(world, number):
    process = world.start(["a", "b", "c"], B_HANGS_ONCE, jobs=1)
    agent = hung(world)

    os.killpg(process.pid, number)
    stopped = world.finish(process)

    assert (stopped.code, stopped["stop_reason"]) == (130, "user")
    assert stopped.statuses == {"a": "done", "b": "pending", "c": "pending"}
    assert "Traceback" not in stopped.said
    assert not is_alive(agent)
    assert len(world.git("worktree", "list").splitlines()) == 1
    assert "b" in world.files(world.kept()[0])

    resumed = world.iterate(["a", "b", "c"], B_HANGS_ONCE, jobs=1)

    assert (resumed.code, resumed.unit("b")["failures"]) == (0, 0)
    assert world.calls() == ["a", "b", "b", "c"]


def test_a_second_run_is_refused_and_a_dead_ones_agents_are_ended_first(world):
    process = world.start(["a", "b"], B_HANGS_ONCE, jobs=1)
    orphan = hung(world).strip()

    beside = world.iterate(["a", "b"], B_HANGS_ONCE)
    elsewhere = world.iterate(["a", "b"], B_HANGS_ONCE, workspace=world.root / "other")
    assert (beside.code, elsewhere.code) == (2, 2)
    assert "already running" in beside.said

    kill(process)
    assert is_alive(orphan)
    resumed = world.iterate(["a", "b"], f"cat /proc/{orphan}/cmdline > b")

    assert (resumed.code, world.show("b")) == (0, "")
    assert not is_alive(orphan)
    assert world.calls() == ["a", "b", "b"]


def test_what_was_built_but_not_judged_is_measured_and_not_rebuilt(world):
    process = world.start(["a"], WRITE, check=CHECK_HANGS_ONCE)
    check = hung(world)
    kill(process)

    resumed = world.iterate(["a"], WRITE, check=CHECK_HANGS_ONCE)

    assert (resumed.statuses, world.calls()) == ({"a": "done"}, ["a"])
    assert not is_alive(check)


def test_an_agent_that_finished_after_its_orchestrator_died_is_judged_and_paid(world):
    agent = f"""echo $PPID > "$OUT/pid"; await '[ -e "$OUT/go" ]'
        {WRITE}; echo '{{"total_cost_usd": 0.5}}'"""
    process = world.start(["a"], agent, check=WRITTEN)
    wrapper = hung(world)
    kill(process)
    (world.out / "go").touch()
    eventually(lambda: not is_alive(wrapper))

    resumed = world.iterate(["a"], agent, check=WRITTEN)

    assert (resumed.code, resumed["cost_usd"], world.calls()) == (0, 0.5, ["a"])


def test_a_killed_run_does_not_get_its_time_back(world):
    process = world.start(["b"], B_HANGS_ONCE, "--for", "50s")
    hung(world)
    eventually(lambda: "Working" in (world.workspace / "progress.md").read_text())
    kill(process)

    resumed = world.iterate(["b"], B_HANGS_ONCE, "--for", "1s")

    assert (resumed["stop_reason"], world.calls()) == ("deadline", ["b"])


def test_a_run_moves_to_a_fresh_clone_with_its_workspace_and_branch(world, monkeypatch):
    check = f"if [ -e b ]; then {CHECK_HANGS_ONCE}; fi"
    process = world.start(["a", "b", "c"], WRITE, check=check, jobs=1)
    hung(world)
    process.terminate()
    world.finish(process)

    old = world.repo
    world.git("clone", "--quiet", "--no-local", str(old), str(world.root / "clone"))
    world.repo = world.root / "clone"
    world.workspace = world.workspace.rename(world.root / "restored")
    monkeypatch.chdir(world.repo)
    monkeypatch.setenv("XDG_STATE_HOME", str(world.root / "other-state"))
    shutil.rmtree(old)
    resumed = world.iterate(["a", "b", "c"], WRITE, check=check, jobs=1)

    assert (resumed.code, world.files()) == (0, {"a", "b", "c"})
    assert world.calls() == ["a", "b", "c"]
    stored = [path.read_text() for path in world.workspace.rglob("*.md")]
    assert not any(str(world.root) in text for text in stored)


def test_git_wins_when_the_digest_is_behind_torn_or_gone(world):
    world.iterate(["a", "b"], jobs=1)
    progress = world.workspace / "progress.md"
    text = progress.read_text()
    progress.write_text(text[: text.index("b: done") + 40])

    assert world.iterate(["a", "b"]).code == 0
    assert world.iterate(["a", "b"]).code == 0
    shutil.rmtree(world.workspace)
    assert world.iterate(["b", "a"]).code == 0
    assert world.calls() == ["a", "b"]


def test_git_wins_when_the_digest_claims_too_much(world):
    world.iterate(["a", "b"], jobs=1)
    world.git("branch", "--force", BRANCH, f"{BRANCH}^")

    run = world.iterate(["a", "b"])

    assert (world.calls(), world.files()) == (["a", "b", "b"], {"a", "b"})
    assert "had lost 1 accepted unit" in run.said


def test_accepted_units_are_recognised_after_their_commits_are_rewritten(world):
    world.iterate(["a"])
    world.commit({"other": "x"})
    world.git("-c", "user.name=A", "-c", "user.email=a@b", "rebase", "--quiet", "main", BRANCH)
    assert "is checked out" in world.iterate(["a"]).said
    world.git("switch", "--quiet", "main")

    run = world.iterate(["a"])

    assert (run.unit("a")["commit"], world.calls()) == (world.git("rev-parse", BRANCH), ["a"])


def test_failures_are_counted_across_restarts_until_the_user_asks_again(world):
    agent = f"if [ $(count a) = 3 ]; then {HANG}; fi"
    process = world.start(["a"], agent)
    hung(world)
    kill(process)

    assert world.iterate(["a"], agent).statuses == {"a": "failed"}
    assert world.iterate(["a"]).statuses == {"a": "failed"}
    assert len(world.calls()) == 4
    assert world.iterate(["a"], WRITE, "--retry-failed").statuses == {"a": "done"}


def test_an_edited_list_decides_what_is_still_wanted(world):
    world.iterate(["a", "idle"], f"[ $DELIVER_ITEM = idle ] || {WRITE}")

    run = world.iterate(["new", "a"])

    assert (run.code, run.statuses) == (0, {"a": "done", "new": "done"})


def test_a_resume_cannot_drop_the_bar_or_blame_units_for_a_broken_one(world):
    world.iterate(["a"], check=WRITTEN)

    dropped = world.iterate(["a", "b"])
    broken = world.iterate(["a"], check="no-such-linter")

    assert (dropped.code, "repeat its --check" in dropped.said) == (2, True)
    assert (broken.code, broken["stop_reason"]) == (1, "bar-cannot-run")
    assert world.calls() == ["a"]


def test_items_that_left_the_list_are_not_built_again_after_a_squash_merge(world):
    world.iterate(["a", "b"])
    world.commit({"a": "done\n", "b": "done\n"})
    world.git("branch", "-D", BRANCH)

    run = world.iterate(["c"])

    assert (run.code, run.statuses) == (0, {"c": "done"})
    assert sorted(world.calls()) == ["a", "b", "c"]
    assert "reopened" not in run.said
