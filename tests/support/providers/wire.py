"""What the stand-ins for all providers share."""

import hashlib
import json


def halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def digest(*values):
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


def unmarked(value):
    """Without cache marks, which may move."""
    if isinstance(value, dict):
        return {key: unmarked(inner) for key, inner in value.items() if key != "cache_control"}
    return [unmarked(inner) for inner in value] if isinstance(value, list) else value


def schema_nodes(schema):
    yield schema
    nested = [schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ())]
    for inner in (*nested, *schema.get("properties", {}).values()):
        if isinstance(inner, dict):
            yield from schema_nodes(inner)


class Wire:
    """One request in a provider's format. The model's name says whose rules apply."""

    content_type = "text/event-stream; charset=utf-8"

    def __init__(self, body, number, server):
        self.body, self.number, self.server = body, number, server
        self.model = body["model"]

    def error(self, status, message):
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}

    def fault(self):
        return next(self.faults(), None)

    def cached_tokens(self):
        return 0
