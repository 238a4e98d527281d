"""Holds every call that a sandbox has served to GitHub's descriptions.

GraphQL answers need no check of their own: they are made by executing a schema that
`test_schema.py` shows to be a subset of GitHub's.
"""

from functools import cache

import graphql
from graphql.execution.values import get_variable_values

from tests.contract import descriptions, openapi


@cache
def _parsed(query):
    document = graphql.parse(query)
    return document, graphql.validate(descriptions.graphql_schema(), document)


def _graphql_problems(call):
    document, errors = _parsed(call.body["query"])
    if not errors:
        operation = graphql.get_operation_ast(document, call.body.get("operationName"))
        declared, given = operation.variable_definitions or (), call.body.get("variables") or {}
        coerced = get_variable_values(descriptions.graphql_schema(), declared, given)
        errors = coerced if isinstance(coerced, list) else []
    return [f"{call.operation}: {error.message}" for error in errors]


def problems(call):
    if call.operation.startswith("web/"):  # a page, and no part of the API
        return []
    return _graphql_problems(call) if call.is_graphql else openapi.problems(call)


def check(calls):
    if descriptions.present():
        found = dict.fromkeys(problem for call in calls for problem in problems(call))
        assert not found, "GitHub's descriptions disagree:\n" + "\n".join(found)
