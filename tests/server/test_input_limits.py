"""The limits on the operations page, as someone on a pull request meets them."""

import pytest


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        ("# padding\n" * 7000, "64 KiB"),
        ("ci: " + "[" * 5000 + "]" * 5000, "12 levels"),
        ("ci: &loop {ignore: [*loop]}", "deliver.yml"),
    ],
    ids=["size", "nesting", "an alias of itself"],
)
async def test_a_policy_beyond_a_limit_blocks_the_merge_and_says_why(world, policy, reason):
    world.protect(checks=["build"])
    await world.set_policy(policy)
    pr = await world.open_pr()
    await world.pass_ci(pr.head)
    await pr.authorize()
    assert not pr.merged
    assert reason in pr.status


async def test_an_overlong_command_is_refused(world):
    pr = await world.open_pr()
    await pr.authorize("merge " + "squash " * 400)
    assert not pr.handoff
    assert "2000 characters" in "".join(comment.body for comment in pr.bot_comments)
