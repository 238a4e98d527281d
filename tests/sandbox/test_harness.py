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
