import aiohttp
import pytest

from tests.harness import World
from tests.sandbox.client import Client


@pytest.fixture
def scene(sandbox):
    """The harness's people and repository, with no server watching."""
    return World(sandbox)


@pytest.fixture
async def connect(sandbox):
    async with aiohttp.ClientSession() as session:
        yield lambda token: Client(sandbox, session, token)


@pytest.fixture
def api(scene, connect):
    """A client that holds the installation's token."""
    return connect(scene.sandbox.tokens.for_installation(scene.model.installation))
