"""`deliver setup`, with a client in the browser's place."""

import re
import stat
from html.parser import HTMLParser

import aiohttp
import pytest
from yarl import URL

from bot.cli.admin.setup import github_address
from bot.server.environment import read_env_file
from bot.server.settings import Settings
from tests.server.support import deliver


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags = {}
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] = dict(attributes)


@pytest.fixture
async def setup(sandbox, tmp_path):
    processes = []

    async def start(*options):
        fixed = ["--no-browser", "--github", sandbox.api_url, "--url", "https://bot.example/"]
        processes.append(await deliver("setup", *fixed, *options, cwd=tmp_path))
        return processes[-1], (await processes[-1].stdout.readline()).decode()

    yield start
    for process in processes:
        if process.returncode is None:
            process.kill()
        await process.communicate()


@pytest.mark.sandbox(enterprise=True)
async def test_setup_registers_the_app_and_saves_what_serve_needs(sandbox, setup, tmp_path):
    env_file, name = tmp_path / ".env", '"><script>Böt'
    env_file.write_text("# Mine\nREDIS_URL=redis://127.0.0.1:1")
    process, line = await setup("--org", "acme", "--workflows", "--name", name)
    address = URL(re.search(r"http://127\.0\.0\.1\S+", line)[0])
    sandbox.faults.error("apps/create-from-manifest")

    async with aiohttp.ClientSession() as browser:
        assert (await browser.get(address.with_query(None))).status == 403
        page = Page(await (await browser.get(address)).text())
        form = {"manifest": page.tags["input"]["value"]}
        at_github = await browser.post(
            page.tags["form"]["action"], data=form, allow_redirects=False
        )
        back = URL(at_github.headers["Location"])
        assert (await browser.get(back.update_query(state="another"))).status == 403
        assert (await browser.get(back)).status == 502
        done = Page(await (await browser.get(back)).text())

    output, _ = await process.communicate()
    app, settings = sandbox.hub.app, Settings.from_env(read_env_file(env_file))
    assert process.returncode == 0
    assert (app.name, app.owner.login, app.permissions["workflows"]) == (name, "acme", "write")
    assert "script" not in page.tags | done.tags
    assert done.tags["a"]["href"].endswith("/installations/new")
    assert (settings.app_id, settings.webhook_secret) == (app.id, sandbox.webhooks.secret)
    assert str(settings.urls.graphql) == sandbox.graphql_url
    assert env_file.read_text().startswith("# Mine\nREDIS_URL=redis://127.0.0.1:1\n")
    assert stat.S_IMODE(env_file.stat().st_mode) == 0o600
    assert settings.webhook_secret not in output.decode()


async def test_setup_leaves_a_working_app_alone(setup, tmp_path):
    (tmp_path / ".env").write_text("APP_ID=5\n")
    process, line = await setup()
    assert await process.wait() == 2
    assert "already holds an App" in line
    assert (tmp_path / ".env").read_text() == "APP_ID=5\n"


@pytest.mark.parametrize(
    ("given", "api"),
    [
        (None, "https://api.github.com"),
        ("https://github.com/", "https://api.github.com"),
        ("acme.ghe.com", "https://api.acme.ghe.com"),
        ("git.example:8443", "https://git.example:8443/api/v3"),
        ("https://git.example/api/v3", "https://git.example/api/v3"),
    ],
)
def test_github_may_be_named_by_its_host_or_its_api(given, api):
    assert str(github_address(given).api) == api
