"""Reads the requests and replies of chat completions and of the Responses API."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass


@dataclass(frozen=True)
class Reply:
    text: str
    # "input", "cached" and "output". The input includes what was cached.
    tokens: Counter


def parts_of(request):
    """What the model reads, in order, each as a title and its JSON."""
    messages = request.get("messages") or request.get("input") or []
    parts = [(name, request[name]) for name in ("tools", "instructions") if request.get(name)]
    parts += [(message.get("role") or message["type"], message) for message in messages]
    return [(title, json.dumps(value, ensure_ascii=False)) for title, value in parts]


def _tokens(usage):
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details") or {}
    return Counter(
        input=usage.get("prompt_tokens") or usage.get("input_tokens") or 0,
        cached=details.get("cached_tokens") or 0,
        output=usage.get("completion_tokens") or usage.get("output_tokens") or 0,
    )


def _events(body):
    for text in [line[5:] for line in body.split("\n") if line.startswith("data:")] or [body]:
        try:
            yield json.loads(text)
        except ValueError:
            continue


def decode_reply(body):
    """A stream, whole or cut off, or one JSON object. Anything else is shown as it is."""
    pieces, tokens = defaultdict(str), Counter()
    for event in _events(body):
        event = event.get("response", event)
        if event.get("usage"):
            tokens = _tokens(event["usage"])
        for name in ("output", "error"):
            if event.get(name):
                pieces[name] = json.dumps(event[name], ensure_ascii=False)
        for choice in event.get("choices") or ():
            message = choice.get("delta") or choice.get("message") or {}
            for name in ("reasoning_content", "reasoning", "content"):
                pieces[name] += message.get(name) or ""
            for index, call in enumerate(message.get("tool_calls") or ()):
                function, title = call.get("function", {}), f"call {call.get('index', index) + 1}"
                pieces[title] += f"{function['name']} " if function.get("name") else ""
                pieces[title] += function.get("arguments") or ""
            pieces["finish"] += choice.get("finish_reason") or ""
    pieces["finish"] = pieces.pop("finish", "")
    return Reply("\n".join(f"[{name}] {text}" for name, text in pieces.items() if text) or body, tokens)
