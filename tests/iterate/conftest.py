import pytest

from tests.iterate.clock import Clock
from tests.iterate.world import World, isolate


@pytest.fixture
def world(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    world = World(tmp_path)
    Clock(world.out / "clock").install(monkeypatch.setattr)
    monkeypatch.chdir(world.repo)
    yield world
    world.close()
