"""The harness drives the real server, and does not hide its failures."""

import pytest

from bot.sandbox import ServerProcess


async def test_a_step_ends_once_the_bot_has_reacted(world):
    world.protect(checks=["build"])
    pr = await world.open_pr()

    await pr.authorize()
    assert (pr.handoff["status"], pr.check.conclusion, pr.merged) == ("open", None, False)
    assert pr.status

    await world.pass_ci(pr.head)
    assert pr.merge_record.guard == pr.head


async def test_a_push_before_the_merge_call_is_not_merged(world):
    world.protect(checks=["build"])
    pr = await world.open_pr(author="ana")
    await pr.comment("/deliver merge", by="maintainer")
    hook = world.before("mergePullRequest", pr.push)

    await world.pass_ci(pr.head)

    assert hook.fired
    assert not pr.merged


async def test_advancing_fires_the_timers_that_fall_due(world):
    await world.set_policy("ci:\n  quiet_period: 5m\n")
    pr = await world.open_pr()
    await pr.authorize()
    await world.pass_ci(pr.head)

    await world.advance("4m")
    assert not pr.merged
    await world.advance("2m")
    assert pr.merged


async def test_a_sweep_finds_what_no_webhook_told(world):
    pr = await world.open_pr()
    async with world.webhooks_lost():
        await pr.authorize()
    assert pr.handoff is None

    await world.sweep()

    assert pr.handoff["status"] == "open"


async def test_an_exception_in_a_pass_fails_the_step(world, monkeypatch):
    async def broken(*_):
        raise ZeroDivisionError

    monkeypatch.setattr(type(world.server.engine), "handle", broken)
    await world.restart()

    with pytest.raises(ZeroDivisionError):
        async with world.together():
            pr = await world.open_pr()
            await pr.authorize()


@pytest.mark.parametrize("after", [False, True])
async def test_the_server_can_be_killed_on_either_side_of_a_call(world, after):
    world.protect(checks=["build"])
    pr = await world.open_pr()
    await pr.authorize()
    world.kill_at("mergePullRequest", after=after)

    await world.pass_ci(pr.head)
    assert (world.server, pr.merged) == (None, after)

    await world.restart()
    assert len(world.merges) == 1


async def test_the_server_runs_as_a_process_of_its_own(scene):
    async with ServerProcess(scene.sandbox) as server:
        await scene.open_pr()

        assert scene.webhooks.log[-1].status in range(200, 300)
        assert await server.stop() == 0
    assert scene.webhooks.targets == []
