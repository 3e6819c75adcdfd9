"""Anthropic's Messages API, with preserved thinking and the prompt cache."""

import itertools
import json
import re

from tests.support.providers.wire import Wire, digest, halves, unmarked

THOUGHTS = ("thinking", "redacted_thinking")
STALE = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
LOOKBACK = 20


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Messages(Wire):
    def __init__(self, body, number, server):
        super().__init__(body, number, server)
        self.said = []
        self.history = [(turn["role"], block) for turn in body["messages"] for block in blocks_of(turn["content"])]
        self.is_old = bool(re.search("-4-[015]", self.model))
        self.always_thinks = bool(re.search("-5-|fable", self.model))

    def error(self, status, message):
        kinds = {401: "authentication", 403: "permission", 404: "not_found", 429: "rate_limit", 529: "overloaded"}
        kind = kinds.get(status, "api" if status >= 500 else "invalid_request")
        return {"type": "error", "error": {"type": f"{kind}_error", "message": message}}

    def faults(self):
        yield from self._faults_of_settings()
        unanswered = set()
        for message in self.body["messages"]:
            blocks = blocks_of(message["content"])
            if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
                yield "messages: text content blocks must contain non-whitespace text"
            if any(block["type"] == "tool_use" and not isinstance(block["input"], dict) for block in blocks):
                yield "tool_use.input: Input should be a valid dictionary"
            if blocks[-1]["type"] == "thinking":
                yield "The final block in an assistant message cannot be `thinking`."
            leading = itertools.takewhile(lambda block: block["type"] == "tool_result", blocks)
            if unanswered != {block["tool_use_id"] for block in leading}:
                yield "Each `tool_use` block must have a corresponding `tool_result` block in the next message."
            unanswered = {block["id"] for block in blocks if block["type"] == "tool_use"}
        if unanswered:
            yield "`tool_use` ids were found without `tool_result` blocks immediately after."
        for index, (_, block) in enumerate(self.history):
            if block["type"] == "thinking" and not self._is_valid(self.history[:index], block):
                yield STALE
        if json.dumps(self.body).count('"cache_control":') > 4:
            yield "A maximum of 4 blocks with cache_control may be provided."

    def _faults_of_settings(self):
        thinking = self.body.get("thinking", {})
        if "max_tokens" not in self.body:
            yield "max_tokens: Field required"
        if thinking.get("type") == "adaptive" and self.is_old:
            yield "adaptive thinking is not supported on this model"
        if "output_config" in self.body and self.is_old:
            yield "This model does not support the effort parameter."
        if thinking.get("type") in ("enabled", "disabled") and self.always_thinks:
            yield (
                f'"thinking.type.{thinking["type"]}" is not supported for this model. '
                'Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.'
            )
        if "budget_tokens" in thinking and not 1024 <= thinking["budget_tokens"] < self.body["max_tokens"]:
            yield "`max_tokens` must be greater than `thinking.budget_tokens`."

    def _signature(self, before, thinking):
        """Over the account, the prompt and the block; and, apart, over the thinking block before it."""
        plain = [(role, unmarked(block)) for role, block in before if block["type"] not in THOUGHTS]
        head = unmarked([self.body.get("system"), self.body.get("tools")])
        earlier = [block["signature"] for _, block in before if block["type"] == "thinking"]
        return digest(self.server.key, head, plain, thinking), digest(earlier[-1]) if earlier else ""

    def _is_valid(self, before, block):
        own, chained = self._signature(before, block["thinking"])
        given_own, _, given_chained = block["signature"].partition(".")
        # The oldest blocks may be left out, but none from the middle.
        return own == given_own and chained in ("", given_chained)

    def cached_tokens(self):
        blocks = [*blocks_of(self.body.get("system", [])), *(block for _, block in self.history)]
        marks = [index + 1 for index, block in enumerate(blocks) if "cache_control" in block]
        plain = unmarked(blocks)

        def key(end):
            return digest(self.model, self.body.get("tools"), plain[:end])

        ends = {end for mark in marks for end in range(max(1, mark - LOOKBACK), mark + 1)}
        found = next((end for end in sorted(ends, reverse=True) if key(end) in self.server.cache), 0)
        self.server.cache.update(map(key, marks))
        return len(json.dumps(plain[:found], separators=(",", ":"), ensure_ascii=False)) // 4

    def _event(self, kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n"

    def opening(self, tokens):
        message = {"id": f"msg_{self.number}", "type": "message", "role": "assistant", "model": self.model}
        usage = {"input_tokens": tokens[0] - tokens[1], "cache_read_input_tokens": tokens[1], "output_tokens": 1}
        yield self._event("message_start", message=message | {"content": [], "stop_reason": None, "usage": usage})
        yield self._event("ping")

    def _start(self, block):
        if self.said:
            yield self._event("content_block_stop", index=len(self.said) - 1)
        yield self._event("content_block_start", index=len(self.said), content_block=block)
        self.said.append(block)

    def _delta(self, **delta):
        return self._event("content_block_delta", index=len(self.said) - 1, delta=delta)

    def reasoning(self, text):
        if not text:
            return
        if self.always_thinks and self.body.get("thinking", {}).get("display") != "summarized":
            text = ""
        signature = ".".join(self._signature([*self.history, *(("assistant", it) for it in self.said)], text))
        yield from self._start({"type": "thinking", "thinking": "", "signature": ""})
        yield from (self._delta(type="thinking_delta", thinking=half) for half in halves(text))
        yield self._delta(type="signature_delta", signature=signature)
        self.said[-1] |= {"thinking": text, "signature": signature}

    def text(self, text):
        if text and not (self.said and self.said[-1]["type"] == "text"):
            yield from self._start({"type": "text", "text": ""})
        for half in halves(text):
            self.said[-1]["text"] += half
            yield self._delta(type="text_delta", text=half)

    def failure(self, message):
        yield self._event("error", error={"type": "overloaded_error", "message": message})

    def closing(self, wanted, tokens):
        for index, (name, arguments) in enumerate(wanted):
            yield from self._start(
                {"type": "tool_use", "id": f"toolu_{self.number}_{index}", "name": name, "input": {}}
            )
            yield from (self._delta(type="input_json_delta", partial_json=half) for half in halves(arguments))
        if self.said:
            yield self._event("content_block_stop", index=len(self.said) - 1)
        delta = {"stop_reason": "tool_use" if wanted else "end_turn", "stop_sequence": None}
        yield self._event("message_delta", delta=delta, usage={"output_tokens": tokens[2]})
        yield self._event("message_stop")
