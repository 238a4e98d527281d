import asyncio
import hmac
import time
from email.utils import parsedate_to_datetime

import aiohttp
import pytest
from aiohttp import web

from tests.sandbox.client import REPO, app_jwt


@pytest.fixture
def listen(sandbox, aiohttp_server):
    """Adds a webhook target, and returns the list of what it receives."""

    async def add(status=202):
        received = []

        async def take(request):
            received.append((request.headers, await request.read(), await request.json()))
            return web.Response(status=status)

        app = web.Application()
        app.router.add_post("/", take)
        sandbox.webhooks.targets.append(str((await aiohttp_server(app)).make_url("/")))
        return received

    return add


def texts(received):
    return [payload["comment"]["body"] for *_, payload in received]


async def test_the_apps_own_write_comes_back_signed(scene, api, listen):
    pr = await scene.open_pr()
    received = await listen()

    await api.mutate("addComment", subjectId=pr.node_id, body="Hello")
    await scene.settle()

    [(headers, body, payload)] = received
    digest = hmac.new(scene.webhooks.secret.encode(), body, "sha256").hexdigest()
    assert headers["X-Hub-Signature-256"] == f"sha256={digest}"
    assert (headers["X-GitHub-Event"], payload["sender"]["type"]) == ("issue_comment", "Bot")


async def test_a_forks_checks_name_no_pull_request(scene):
    named = []
    for fork in (False, True):
        pr = await scene.open_pr(fork=fork)
        await scene.pass_ci(pr.head)
        named.append(len(scene.webhooks.log[-1].payload["workflow_run"]["pull_requests"]))

    assert named == [1, 0]


async def test_a_seed_repeats_the_same_disorder(scene, listen):
    pr = await scene.open_pr()
    received, rounds = await listen(), []
    for _ in range(2):
        scene.webhooks.disturb(lose=0.2, double=0.2, shuffle=True, seed=1)
        async with scene.together():
            for number in range(30):
                await pr.comment(f"{number:02}")
        rounds.append(texts(received))
        received.clear()

    first, second = rounds
    assert first == second != sorted(first)
    assert len(set(first)) < min(30, len(first))


async def test_targets_take_turns_unless_each_gets_everything(scene, listen):
    pr = await scene.open_pr()
    one, other = await listen(), await listen()

    await pr.comment("a")
    await pr.comment("b")
    scene.webhooks.broadcast = True
    await pr.comment("c")

    assert (texts(one), texts(other)) == (["a", "c"], ["b", "c"])


async def test_a_failed_webhook_is_listed_and_sent_again_only_on_request(scene, listen, connect):
    pr, app = await scene.open_pr(), connect(app_jwt(scene.sandbox))
    received = await listen(503)
    await pr.comment("Hello")

    [failed] = await app.get("/app/hook/deliveries", status="failure")
    assert (failed["status_code"], len(received)) == (503, 1)

    await app.send("POST", f"/app/hook/deliveries/{failed['id']}/attempts")
    await scene.settle()
    assert [headers["X-GitHub-Delivery"] for headers, *_ in received] == [failed["guid"]] * 2


@pytest.mark.parametrize("after", [False, True])
async def test_a_server_error_comes_before_or_after_the_effect(scene, api, after):
    pr = await scene.open_pr()
    scene.faults.error("pulls/merge", after=after)

    assert (await api.send("GET", REPO)).status == 200
    assert (await api.merge(pr)).status == 502
    assert pr.merged == after
    assert (await api.merge(pr)).status == (405 if after else 200)


async def test_a_hung_call_has_its_effect_and_no_answer(scene, api):
    pr, done = await scene.open_pr(), asyncio.Event()
    scene.after("mergePullRequest", done.set)
    scene.faults.hang("mergePullRequest", after=True)

    call = asyncio.create_task(api.mutate("mergePullRequest", pullRequestId=pr.node_id))
    await done.wait()
    assert pr.merged and not call.done()

    scene.faults.clear()
    with pytest.raises(aiohttp.ClientError):
        await call


async def test_a_step_can_be_taken_at_the_instant_before_a_call(scene, api):
    pr = await scene.open_pr()
    scene.before("pulls/merge", pr.push)

    assert (await api.merge(pr, sha=pr.head)).status == 409


async def test_a_hook_that_raises_fails_the_test(scene, api):
    scene.before(None, lambda: 1 / 0)
    await api.send("GET", "/app")

    with pytest.raises(ZeroDivisionError):
        await scene.settle()


async def test_one_field_can_fail(scene, api):
    pr = await scene.open_pr()
    scene.faults.partial("PullRequest.reviews")
    fields = "number reviews(first: 1) { totalCount }"

    answer = await api.graphql(
        f'{{ node(id: "{pr.node_id}") {{ ... on PullRequest {{ {fields} }} }} }}'
    )

    assert answer["data"]["node"] == {"number": 1, "reviews": None}
    assert answer["errors"][0]["path"] == ["node", "reviews"]
    assert (await api.pull(pr, fields))["reviews"] == {"totalCount": 0}


async def test_a_spent_quota_holds_one_installation_until_its_reset(scene, api, connect):
    rival = (await scene.add_repo("rival/secrets")).model.installation
    scene.sandbox.limits.exhaust(scene.model.installation.id, 600)

    refused = await api.send("GET", REPO)

    assert (refused.status, refused.headers["x-ratelimit-remaining"]) == (403, "0")
    assert (await api.graphql("{ viewer { login } }"))["errors"][0]["type"] == "RATE_LIMITED"
    assert await connect(scene.sandbox.tokens.for_installation(rival)).get("/repos/rival/secrets")
    await scene.advance("10m")
    assert (await api.send("GET", REPO)).status == 200


async def test_the_81st_comment_in_a_minute_meets_the_secondary_limit(scene, api):
    pr = await scene.open_pr()
    scene.sandbox.limits.enforce_secondary = True
    adding = f'addComment(input: {{subjectId: "{pr.node_id}", body: "Hello"}}) {{ __typename }}'

    for _ in range(81):
        answer = await api.send("POST", "/graphql", {"query": f"mutation {{ {adding} }}"})

    assert (answer.status, len(pr.replies)) == (403, 80)
    await scene.advance(int(answer.headers["retry-after"]))
    await api.graphql(f"mutation {{ {adding} }}")
    assert len(pr.replies) == 81


async def test_answers_follow_the_clock_and_the_latency(scene, api):
    await scene.advance("30m")
    scene.sandbox.api.latency = 0.1
    began = time.time()

    answer = await api.send("GET", REPO)

    assert time.time() - began >= 0.099
    assert parsedate_to_datetime(answer.headers["date"]).timestamp() >= began + 1799
    assert [(call.operation, call.status) for call in scene.requests] == [("repos/get", 200)]
