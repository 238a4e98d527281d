import base64
import json
import time

import pytest
from yarl import URL

from bot.sandbox.ops import repos
from tests.sandbox.client import REPO, app_jwt


@pytest.fixture
def app(sandbox, connect):
    return connect(app_jwt(sandbox))


def tokens_path(scene):
    return f"/app/installations/{scene.model.installation.id}/access_tokens"


async def test_the_app_describes_itself_and_its_installations(scene, app):
    await scene.add_repo("rival/secrets")

    listed = await app.get("/app/installations")

    assert [each["account"]["login"] for each in listed] == ["acme", "rival"]
    assert await app.get(f"/app/installations/{listed[0]['id']}") == listed[0]
    assert await app.get(f"{REPO}/installation") == listed[0]
    assert (await app.get("/app"))["permissions"]["contents"] == "write"
    assert (await app.get("/app/hook/config"))["secret"] != scene.webhooks.secret


@pytest.mark.parametrize(("claim", "offset"), [("exp", -5), ("exp", 700), ("iat", 100)])
async def test_a_jwt_must_be_current_and_short_lived(scene, connect, claim, offset):
    token = app_jwt(scene.sandbox, **{claim: int(time.time()) + offset})

    answer = await connect(token).send("POST", tokens_path(scene))

    assert (answer.status, claim in answer.body["message"]) == (401, True)


async def test_an_installation_token_is_no_jwt(api):
    assert (await api.send("GET", "/app")).status == 401


async def test_a_token_reaches_its_installation_for_an_hour(scene, app, connect):
    await scene.add_repo("rival/secrets")
    api = connect((await app.send("POST", tokens_path(scene))).body["token"])

    assert (await api.send("GET", REPO)).status == 200
    assert (await api.send("GET", "/repos/rival/secrets")).status == 404
    await scene.advance("1h")
    assert (await api.send("GET", REPO)).status == 401


async def test_a_token_can_be_narrowed_but_not_widened(scene, app, connect):
    await scene.add_repo("acme/gadgets")
    pr = await scene.open_pr()
    narrow = {"repositories": ["widgets"], "permissions": {"contents": "read"}}
    api = connect((await app.send("POST", tokens_path(scene), narrow)).body["token"])

    assert (await api.get("/installation/repositories"))["total_count"] == 1
    refused = await api.merge(pr)
    assert refused.body["message"] == "Resource not accessible by integration"
    assert refused.headers["x-accepted-github-permissions"] == "contents=write"
    wide = {"permissions": {"statuses": "write"}}
    assert (await app.send("POST", tokens_path(scene), wide)).status == 422


async def test_a_suspended_or_removed_installation_is_shut_out(scene, api):
    installation = scene.model.installation
    repos.suspend(scene.hub, installation)
    assert (await api.send("GET", REPO)).status == 403
    repos.uninstall(scene.hub, installation)
    assert (await api.send("GET", REPO)).status == 401


async def test_a_user_acts_within_their_role(scene, connect):
    reader, ana = (connect(scene.sandbox.tokens.for_user(name)) for name in ("reader", "ana"))
    await scene.commit(branch="idea", by="ana")
    proposal = {"title": "An idea", "head": "idea", "base": "main"}

    assert (await ana.get("/user"))["login"] == "ana"
    assert (await ana.send("POST", f"{REPO}/pulls", proposal)).status == 201
    assert (await ana.send("POST", f"{REPO}/pulls", proposal)).status == 422
    assert [p["number"] for p in await ana.get(f"{REPO}/pulls", head="acme:idea")] == [1]
    assert await ana.get(f"{REPO}/pulls", head="acme:other") == []
    assert (await ana.get(f"{REPO}/pulls/1"))["mergeable_state"] == "clean"
    assert (await reader.merge(scene.pulls[0])).status == 403
    assert (await ana.merge(scene.pulls[0])).status == 200


async def test_a_manifest_is_traded_for_credentials_once(sandbox, connect):
    browser, home = connect(""), f"{sandbox.url}/back"
    manifest = {"name": "Ours", "url": home, "redirect_url": home}
    page = "/organizations/acme/settings/apps/new?state=abc"

    async def post(**extra):
        return await browser.send("POST", page, data={"manifest": json.dumps(manifest | extra)})

    assert (await post(default_events=["issue_comment"])).status == 422
    back = URL((await post()).headers["location"])
    conversion = f"/app-manifests/{back.query['code']}/conversions"
    made = (await browser.send("POST", conversion)).body

    assert (back.path, back.query["state"], made["owner"]["login"]) == ("/back", "abc", "acme")
    assert made["pem"] == sandbox.environment()["PRIVATE_KEY"]
    assert (await browser.send("POST", conversion)).status == 404


@pytest.mark.parametrize(
    ("login", "expected"), [("maintainer", "write"), ("triager", "read"), ("outsider", "none")]
)
async def test_roles_are_reported_as_legacy_permissions(scene, api, login, expected):
    scene.hub.user(login)

    assert (await api.get(f"{REPO}/collaborators/{login}/permission"))["permission"] == expected


async def test_a_branch_shows_classic_checks_and_no_ruleset(scene, api):
    scene.protect(checks={"build": 7, "lint": None})
    scene.ruleset(checks=["test"])

    branch = await api.get(f"{REPO}/branches/main")

    assert branch["protection"]["required_status_checks"]["checks"] == [
        {"context": "build", "app_id": 7},
        {"context": "lint", "app_id": None},
    ]


async def test_contents_are_read_at_a_ref(scene, api):
    pr = await scene.open_pr(files={"docs/a.md": "Hello\n"})

    file = await api.get(f"{REPO}/contents/docs/a.md", ref=pr.branch)
    folder = await api.get(f"{REPO}/contents/docs", ref=pr.head)

    assert (base64.b64decode(file["content"]), folder[0]["path"]) == (b"Hello\n", "docs/a.md")
    assert (await api.send("GET", f"{REPO}/contents/docs/a.md")).status == 404


async def test_lists_are_paged_by_link(scene, api):
    for number in range(5):
        await scene.set_status(scene.tip(), f"check-{number}")
    url, seen = f"{REPO}/commits/main/statuses?per_page=2", []

    while url:
        answer = await api.send("GET", url)
        seen.append([each["context"][-1] for each in answer.body])
        link = answer.headers["link"]
        url = link[1 : link.index(">")] if 'rel="next"' in link else None

    assert seen == [["4", "3"], ["2", "1"], ["0"]]


async def test_an_unchanged_list_costs_no_quota(scene, api):
    pr = await scene.open_pr(labels=["ours"])
    await scene.open_pr()
    path = f"{REPO}/issues?labels=ours&state=all&sort=updated"
    first = await api.send("GET", path)
    known = {"If-None-Match": first.headers["etag"]}

    assert [each["number"] for each in first.body] == [pr.number]
    assert (await api.send("GET", path, headers=known)).status == 304
    assert (await api.get("/rate_limit"))["rate"]["used"] == 1
    await pr.comment("Hello")
    assert (await api.send("GET", path, headers=known)).status == 200


async def test_comments_come_newest_first_only_when_sorted(scene, api):
    pr = await scene.open_pr()
    for text in ("old", "new"):
        await pr.comment(text)

    unsorted = await api.get(f"{REPO}/issues/comments", direction="desc")
    ordered = await api.get(f"{REPO}/issues/comments", sort="created", direction="desc")

    assert (unsorted[0]["body"], ordered[0]["body"]) == ("old", "new")


async def test_code_scanning_tells_off_from_unused_from_found(scene, api):
    pr, alerts = await scene.open_pr(), f"{REPO}/code-scanning/alerts"
    assert (await api.send("GET", alerts)).status == 404

    await pr.dismiss_alert(await pr.raise_alert(), by="ana")

    [alert] = await api.get(alerts, pr=pr.number)
    assert (alert["state"], alert["dismissed_by"]["login"]) == ("dismissed", "ana")
    assert await api.get(alerts, pr=pr.number, state="open") == []
    assert await api.get(alerts, ref=pr.branch) == []
    [analysis] = await api.get(f"{REPO}/code-scanning/analyses", pr=pr.number)
    assert analysis["commit_sha"] == pr.head

    scene.configure(code_scanning=False)
    assert (await api.send("GET", alerts)).status == 403
