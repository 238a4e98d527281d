import pytest

from tests.server.support import Passes, RedisServer


@pytest.fixture
def redis(tmp_path):
    server = RedisServer(tmp_path)
    server.start()
    yield server
    server.kill()


@pytest.fixture
def passes():
    return Passes()
