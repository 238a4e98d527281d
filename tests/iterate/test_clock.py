"""Modes, planning, and the reasons for which a run stops."""

import pytest

from tests.iterate.world import WRITE, plan, roles

MANY = [f"n{number}" for number in range(200)]


def test_an_open_ended_goal_uses_its_time_and_alike_successes_are_no_stall(world):
    agent = roles(builder="elapse 500; echo more >> README; echo ALL DONE", planner=plan("a line"))

    run = world.iterate(None, agent, "--for", "20 minutes", mode="Open Ended", grace="10m")

    assert (run.code, run["stop_reason"]) == (0, "deadline")
    assert run["seconds"] >= 1200
    assert world.show("README").count("more") == len(world.commits()) == 3
    assert "new angle" not in run.said


def test_a_stalled_run_asks_for_a_new_angle_and_repeats_nothing(world):
    planner = f"""cat > "$OUT/prompt"
        if grep -q "new angle" "$OUT/prompt"; then
            cat "$DELIVER_WORKSPACE/units/$DELIVER_UNIT.md" > "$OUT/digest"
            {plan("idle", "b", angle="docs")}
        else {plan("idle", "a", mode="open-ended", angle="tests")}; fi"""
    builder = f"[ $DELIVER_ITEM = b ] && elapse 1200; [ $DELIVER_ITEM = idle ] || {WRITE}"

    run = world.iterate(None, roles(builder=builder, planner=planner), "--for", "20m")

    assert run["stop_reason"] == "deadline"
    assert run.statuses == {"idle": "failed", "a": "done", "b": "done"}
    assert (world.calls().count("idle"), len(world.commits())) == (3, 2)
    assert "- tests" in world.seen("digest")


def test_a_goal_that_the_planner_finds_finite_ends_early(world):
    planner = f'cat > "$OUT/prompt"; echo "FINDING: run make"; {plan("a", "b", mode="finite")}'

    run = world.iterate(None, roles(planner=planner), "--for", "4 hours")

    assert (run.code, run["stop_reason"], run["mode"]) == (0, "list-exhausted", "finite")
    assert len(world.calls("planner")) == 1
    assert "initialiser.md" in world.seen("prompt")
    assert "run make" in (world.workspace / "cheatsheet.md").read_text()


def test_an_open_ended_goal_without_a_duration_is_an_error(world):
    stated = world.iterate(None, mode="open-ended")
    assert (stated.code, world.seen("calls"), world.workspace.exists()) == (2, "", False)

    found = world.iterate(None, roles(planner=plan("a", mode="open-ended")))
    assert (found.code, world.calls()) == (2, [])
    assert "needs a duration" in stated.said
    assert "needs a duration" in found.said


def test_a_planner_is_told_what_was_wrong_with_its_plan(world):
    planner = f"""grep -q "must name earlier units" && {plan("a")} ||
        {plan({"item": "a", "after": [1]})}"""

    run = world.iterate(None, roles(planner=planner))

    assert run.statuses == {"a": "done"}


def test_an_agent_that_only_echoes_the_prompts_has_planned_nothing(world):
    run = world.iterate(None, 'cat "$DELIVER_WORKSPACE"/prompts/*', "--for", "1h")

    assert (run.code, run["stop_reason"], run["units"]) == (1, "agents-unavailable", [])
    assert "--items" in run["stop_detail"]


@pytest.mark.parametrize(
    ("items", "duration", "reason", "code"),
    [(["a"], "1h", "list-exhausted", 0), (MANY, "5m", "deadline", 1)],
)
def test_a_list_with_open_depth_ends_at_whichever_comes_first(world, items, duration, reason, code):
    agent = f'cat > "$OUT/prompt"; [ $DELIVER_ITEM = n0 ] && elapse 300; {WRITE}'

    run = world.iterate(items, agent, "--for", duration, mode="open-ended", grace="5m")

    assert (run["stop_reason"], run.code) == (reason, code)
    assert "The depth is open" in world.seen("prompt")


def test_work_in_flight_at_the_deadline_finishes_and_nothing_new_starts(world):
    run = world.iterate(["a", "b"], f"elapse 1201; {WRITE}", "--for", "20m", jobs=1)

    assert (run.code, run["stop_reason"]) == (1, "deadline")
    assert run.statuses == {"a": "done", "b": "pending"}

    again = world.iterate(["a", "b"], WRITE, "--for", "20m", jobs=1)

    assert again.statuses == {"a": "done", "b": "done"}


def test_the_grace_is_bounded_and_what_it_cuts_short_is_kept(world):
    run = world.iterate(["a"], f"{WRITE}; elapse 1321; sleep 60", "--for", "20m")

    assert (run["stop_reason"], run.statuses) == ("deadline", {"a": "pending"})
    assert run.unit("a")["failures"] == 0
    assert world.files(world.kept()[0]) == {"a"}


def test_a_unit_that_cannot_fit_the_time_left_is_not_started(world):
    run = world.iterate(["a", "b"], f"elapse 700; {WRITE}", "--for", "20m", grace="0", jobs=1)

    assert (run["stop_reason"], world.calls()) == ("no-unit-fits", ["a"])


def test_agents_never_learn_the_deadline(world):
    spy = """prompt=$(cat); { env; echo "$prompt"
        echo "$prompt" | sed -n 's/^- //p' | while read -r path; do cat "$path"; done
        } >> "$OUT/seen"\n"""

    agent = spy + roles(planner=plan("a", mode="finite"))
    world.iterate(None, agent, "--for", "7h13m", rubric="Good")

    seen = world.seen("seen")
    assert all(title in seen for title in ("# Planner", "# Builder", "# Measurer", "# Run card"))
    assert not any(clue in seen for clue in ("7h13m", "25980", "progress.md"))


def test_the_spending_cap_stops_the_run_and_is_counted_across_resumes(world):
    agent = f"""{WRITE}; echo '{{"total_cost_usd": 0.4}}'"""

    run = world.iterate(MANY[:5], agent, max_cost="$1", jobs=1)
    again = world.iterate(MANY[:5], agent, max_cost="$1", jobs=1)

    assert (run.code, run["stop_reason"], run["cost_usd"]) == (1, "spending-cap", 1.2)
    assert (again["stop_reason"], len(world.calls())) == ("spending-cap", 3)
    assert "$1.20" in run.said


def test_a_cap_that_cannot_be_kept_is_said_so(world):
    assert "does not count" in world.iterate(["a"], max_cost=1).said
    assert "reports no cost" in world.iterate(["a"], None, "--agent", "codex", max_cost=1).said


def test_a_plan_may_start_with_a_key_of_the_planners_own(world):
    run = world.iterate(None, roles(planner=plan("a", reasoning="It is small.", mode="finite")))

    assert run.statuses == {"a": "done"}


def test_stdin_alone_says_how_to_answer_and_echoing_it_is_no_answer(world):
    planner = f"""grep -q '"units"' && {plan("a")}"""
    measurer = "grep -q 'VERDICT: PASS' && echo 'VERDICT: PASS'"

    echoed = world.iterate(None, roles(planner=planner, measurer="cat"), rubric="Good")
    followed = world.iterate(None, roles(measurer=measurer), rubric="Good")

    assert (echoed["stop_reason"], echoed.statuses) == ("bar-cannot-run", {"a": "pending"})
    assert followed.statuses == {"a": "done"}
