"""GitHub's own descriptions of its API, which `.ci/run` installs under `.cache/`."""

import os
from functools import cache
from pathlib import Path

import graphql
import msgspec
import pytest

ROOT = Path(__file__).parents[2] / ".cache/github/node_modules/@octokit"
_OPENAPI = ROOT / "openapi/generated/api.github.com.json"
_GRAPHQL = ROOT / "graphql-schema/schema.json"
_EXAMPLES = ROOT / "webhooks-examples/api.github.com/index.json"


def present():
    return all(file.exists() for file in (_OPENAPI, _GRAPHQL, _EXAMPLES))


def require():
    if not present():
        reason = "GitHub's API descriptions are not installed; run .ci/descriptions"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@cache
def openapi():
    return _corrected(msgspec.json.decode(_OPENAPI.read_bytes()))


def _corrected(description):
    """Mend two places where the packaged description is wrong."""
    # An installation's account is a user or an enterprise, not both at once.
    account = description["components"]["schemas"]["installation"]["properties"]["account"]
    account["anyOf"] = account.pop("allOf")
    # Alerts take `pr`, as the Enterprise Cloud and Server descriptions in the package say.
    alerts = description["paths"]["/repos/{owner}/{repo}/code-scanning/alerts"]["get"]
    alerts["parameters"].append({"$ref": "#/components/parameters/pr-alias"})
    return description


@cache
def graphql_schema():
    introspection = msgspec.json.decode(_GRAPHQL.read_bytes())
    return graphql.build_client_schema(introspection.get("data", introspection), assume_valid=True)


def webhook_examples():
    """Payloads by event."""
    return {each["name"]: each["examples"] for each in msgspec.json.decode(_EXAMPLES.read_bytes())}
