"""The check that follows every test can fail, and covers every route."""

import re

import pytest

from bot.sandbox.calls import Call, Reply
from bot.sandbox.rest.routing import ROUTES
from tests.contract import descriptions, openapi, traffic

MERGED = Reply(200, {"sha": "a" * 40, "merged": True, "message": "Merged"})


@pytest.fixture(autouse=True)
def _descriptions():
    descriptions.require()


def merge_call(body=None, reply=MERGED, query=None):
    path = "/repos/acme/widgets/pulls/1/merge"
    return Call("PUT", path, query or {}, {}, body, 0, "pulls/merge", reply=reply)


def graphql_call(query, **variables):
    return Call("POST", "/graphql", {}, {}, {"query": query, "variables": variables}, 0)


def test_a_sound_call_passes():
    assert traffic.problems(merge_call({"merge_method": "squash"})) == []


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (merge_call({"merge_method": "fast-forward"}), "merge_method"),
        (merge_call(query={"force": "1"}), "no query parameter"),
        (merge_call(reply=Reply(200, {"merged": True})), "required"),
        (merge_call(reply=Reply(418, {})), "never answers 418"),
        (Call("GET", "/teapot", {}, {}, None, 0), "no route"),
        (graphql_call("{ viewer { shoeSize } }"), "shoeSize"),
        (graphql_call("query($id: ID!) { node(id: $id) { id } }"), "$id"),
    ],
)
def test_a_call_that_github_would_not_recognise_fails(call, complaint):
    with pytest.raises(AssertionError, match=re.escape(complaint)):
        traffic.check([call])


async def test_every_route_is_one_of_githubs(sandbox):
    for route in ROUTES:
        if not route.operation.startswith("web/"):
            method, template, _ = openapi.operations()[route.operation]
            assert route.method == method, route.operation
            assert route.pattern.fullmatch(re.sub(r"\{.*?\}", "1", template)), route.operation
