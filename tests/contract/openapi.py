"""Holds REST requests, answers and webhook payloads to GitHub's OpenAPI description."""

import re
from functools import cache

from jsonschema import Draft4Validator
from jsonschema.exceptions import best_match

from tests.contract.descriptions import openapi

# Any operation can end in these, though few say so.
_GENERAL_STATUSES = {304, 401, 403, 404, 429}
_seen = set()


@cache
def operations():
    """The method, path template and description of each operation, by id."""
    return {
        operation["operationId"]: (method.upper(), path, operation)
        for path, methods in openapi()["paths"].items()
        for method, operation in methods.items()
    }


def follow(node):
    while "$ref" in node:
        *_, section, name = node["$ref"].split("/")
        node = openapi()["components"][section][name]
    return node


@cache
def _component(reference):
    return json_schema(follow({"$ref": reference}))


def json_schema(node):
    """OpenAPI 3.0's dialect as plain JSON Schema, with references resolved."""
    if "$ref" in node:
        return _component(node["$ref"])
    schema = dict(node)
    if "properties" in node:
        schema["properties"] = {k: json_schema(v) for k, v in node["properties"].items()}
    for key in ("items", "additionalProperties"):
        if isinstance(node.get(key), dict):
            schema[key] = json_schema(node[key])
    for key in ("allOf", "anyOf", "oneOf"):
        if key in node:
            schema[key] = [json_schema(each) for each in node[key]]
    if "oneOf" in schema:  # GitHub's alternatives overlap
        schema["anyOf"] = schema.pop("oneOf")
    return {"anyOf": [{"type": "null"}, schema]} if node.get("nullable") else schema


def _outline(value):
    """A value without its ids, times and SHAs. Values with one outline are checked once."""
    if isinstance(value, dict):
        return tuple((key, _outline(each)) for key, each in value.items())
    if isinstance(value, list):
        return frozenset(map(_outline, value))
    if isinstance(value, str) and not any(map(str.isdigit, value)):
        return value
    return type(value)


def mismatches(where, holder, value):
    """How `value` differs from the JSON content of a request body or a response."""
    content = follow(holder).get("content", {}).get("application/json")
    key = (where, _outline(value))
    if content is None or key in _seen:
        return []
    errors = Draft4Validator(json_schema(content["schema"])).iter_errors(value)
    chosen = (best_match([error]) for error in errors)
    problems = [f"{where}: {error.json_path}: {error.message[-200:]}" for error in chosen]
    if not problems:
        _seen.add(key)
    return problems


def _query_problems(call, operation):
    known = {p["name"]: p for p in map(follow, operation.get("parameters", ()))}
    for name, text in call.query.items():
        if known.get(name, {}).get("in") != "query":
            yield f"{call.operation} has no query parameter {name!r}"
            continue
        schema = json_schema(known[name]["schema"])
        value = int(text) if schema.get("type") == "integer" and text.isdecimal() else text
        if not Draft4Validator(schema).is_valid(value):
            yield f"{call.operation}: {name}={text!r} is not valid"


def problems(call):
    if call.operation not in operations():
        return [f"the sandbox has no route for {call.method} {call.path}, or GitHub has none"]
    method, template, operation = operations()[call.operation]
    found = list(_query_problems(call, operation))
    if call.method != method or not re.fullmatch(re.sub(r"\{.*?\}", ".+", template), call.path):
        found.append(f"{call.operation} is {method} {template}, not {call.method} {call.path}")
    body = operation.get("requestBody", {})
    if call.body is not None or body.get("required"):
        found += mismatches(f"the request to {call.operation}", body, call.body)
    if call.reply is None or call.injected:
        return found
    if response := operation["responses"].get(str(call.status)):
        return found + mismatches(f"{call.operation} {call.status}", response, call.reply.body)
    if call.status not in _GENERAL_STATUSES:
        found.append(f"{call.operation} never answers {call.status}")
    return found


def payload_problems(event, payload):
    name = "-".join(filter(None, (event, payload.get("action")))).replace("_", "-")
    return mismatches(name, openapi()["x-webhooks"][name]["post"]["requestBody"], payload)
