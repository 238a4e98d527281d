"""`world` has no App here until a test starts it. `clone` is ana's."""

import pytest

from tests.harness import World
from tests.ship.clone import Clone


@pytest.fixture
async def world(sandbox):
    """`main` requires the check `build`, which passes by itself."""
    story = World(sandbox)
    story.protect(checks=["build"])
    story.auto_ci(["build"])
    await story.set_policy("post_merge: {checks: [build]}")
    yield story
    await story.close()


@pytest.fixture
async def clones(world, tmp_path):
    made = []

    def make(**options):
        made.append(Clone(world, tmp_path / f"clone-{len(made)}", **options))
        return made[-1]

    yield make
    for each in made:
        await each.close()


@pytest.fixture
def clone(clones):
    return clones()


@pytest.fixture
def reviewed(world):
    """`main` also requires an approval, so a delivery waits."""
    world.protect(checks=["build"], approvals=1)
