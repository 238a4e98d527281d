import pytest


@pytest.fixture
async def world(world):
    """Unless a story says otherwise, `main` requires the check `test` and nothing else."""
    world.protect(checks=["test"])
    return world


@pytest.fixture
async def green(world):
    """A pull request that wants nothing but a directive."""
    pr = await world.open_pr()
    await world.pass_ci(pr.head)
    return pr


@pytest.fixture
async def waiting(world):
    """A pull request under `/deliver merge` that wants nothing but its CI run to pass."""
    pr = await world.open_pr()
    await world.start_ci(pr.head)
    await pr.authorize()
    return pr
