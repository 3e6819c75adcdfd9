"""Chat completions, with the rules of OpenAI, Gemini, DeepSeek, Kimi, Qwen, GLM, Mistral and Claude on OpenRouter."""

import itertools
import json
import re

from tests.support.providers.messages import STALE
from tests.support.providers.wire import Wire, digest, halves, schema_nodes, unmarked

STANDARD = {"model", "messages", "stream", "stream_options", "tools", "tool_choice", "response_format", "temperature"}
GEMINI_KEYWORDS = {"type", "format", "description", "nullable", "enum", "items", "minItems", "maxItems", "properties"}
GEMINI_KEYWORDS |= {"required", "minLength", "maxLength", "pattern", "anyOf", "default", "minimum", "maximum", "title"}
MISTRAL_FIELDS = STANDARD - {"stream_options"} | {"max_tokens", "stop", "reasoning_effort", "prompt_cache_key"}


class ChatCompletions(Wire):
    def __init__(self, body, number, server):
        super().__init__(body, number, server)
        self.messages = body["messages"]
        self.schemas = [tool["function"]["parameters"] for tool in body.get("tools", ())]
        self.replies = [message for message in self.messages if message["role"] == "assistant"]
        self.maker = next((it for it in MAKERS if it in self.model), "")

    def faults(self):
        unanswered = set()
        for message in self.messages:
            if message["role"] == "tool":
                if message.get("tool_call_id") not in unanswered:
                    yield "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'."
                unanswered.remove(message["tool_call_id"])
            elif unanswered:
                break
            else:
                unanswered = {call["id"] for call in message.get("tool_calls") or ()}
        if unanswered:
            yield f"These tool_call_ids did not have response messages: {', '.join(sorted(unanswered))}"
        if self.maker:
            yield from MAKERS[self.maker](self)

    def _gpt(self):
        reasons = self.model.startswith(("gpt-5", "gpt-6"))
        own = {"max_completion_tokens", "prompt_cache_key", "reasoning_effort" if reasons else "max_tokens"}
        for field in self.body.keys() - STANDARD - own:
            yield f"Unsupported parameter: '{field}' is not supported with this model."
        if reasons and self.schemas and self.body.get("reasoning_effort") != "none":
            yield (
                f"Function tools with reasoning_effort are not supported for {self.model} in /v1/chat/completions. "
                "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
            )
        if any(len(call["id"]) > 40 for reply in self.replies for call in reply.get("tool_calls", ())):
            yield "Invalid 'messages[1].tool_calls[0].id': string too long. Expected a string with maximum length 40."

    def _gemini(self):
        for field in self.body.keys() - STANDARD - {"max_tokens", "reasoning_effort", "extra_body"}:
            yield f'Invalid JSON payload received. Unknown name "{field}": Cannot find field.'
        if "reasoning_effort" in self.body and "extra_body" in self.body:
            yield "Expected one of either `reasoning_effort` or custom `thinking_config`; found both."
        if self.body.get("reasoning_effort") == "none" and "2.5-flash" not in self.model:
            yield "Budget 0 is invalid. This model only works in thinking mode."
        for node in itertools.chain(*map(schema_nodes, self.schemas)):
            for word in node.keys() - GEMINI_KEYWORDS:
                yield f"Unknown name \"{word}\" at 'tools[0].function_declarations[0].parameters': Cannot find field."
            if not all(isinstance(value, str) for value in node.get("enum", ())):
                yield "Invalid value at 'parameters.enum[0]' (TYPE_STRING)"
        for message in itertools.takewhile(lambda it: it["role"] != "user", reversed(self.messages)):
            for call in message.get("tool_calls", ())[:1]:
                signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
                if not signature:
                    yield "Function call is missing a thought_signature in functionCall parts."
                if signature not in (digest(self.server.key, call["id"]), "skip_thought_signature_validator"):
                    yield "Corrupted thought signature."

    def _thinks(self):
        return self.body.get("thinking", {}).get("type") != "disabled"

    def _deepseek(self):
        if self.schemas and self._thinks() and not all(reply.get("reasoning_content") for reply in self.replies):
            yield "The `reasoning_content` in the thinking mode must be passed back to the API."
        if any(
            "image_url" in part for it in self.messages if isinstance(it["content"], list) for part in it["content"]
        ):
            yield "messages: unknown variant `image_url`, expected `text`"

    def _takes_effort(self, *levels):
        return self.body.get("reasoning_effort", levels[0]) in levels

    def _kimi(self):
        if "k3" in self.model and "thinking" in self.body:
            yield "thinking is not supported by this model"
        if "k3" in self.model and not self._takes_effort("low", "high", "max"):
            yield "reasoning_effort must be one of low, high, max"
        for node in itertools.chain(*map(schema_nodes, self.schemas)):
            if ("type" in node) == ("anyOf" in node) or "$ref" in node:
                yield "tools.function.parameters is not a valid moonshot flavored json schema"
        if self._thinks() and any("tool_calls" in it and not it.get("reasoning_content") for it in self.replies):
            yield "thinking is enabled but reasoning_content is missing in assistant tool call message"
        if self.body.get("temperature", 1) != 1:
            yield "invalid temperature: only 1 is allowed for this model"

    def _qwen(self):
        if "thinking" in self.model and self.body.get("enable_thinking") is False:
            yield "The value of the enable_thinking parameter is restricted to True."
        if any(tool["function"]["name"] == "search" for tool in self.body.get("tools", ())):
            yield "Tool names are not allowed to be [search]"

    def _glm(self):
        if self.body.get("tool_choice", "auto") != "auto":
            yield "Tool choice must be auto"
        if self.model >= "glm-5.3" and not (self._thinks() and self._takes_effort("low", "high", "max")):
            yield "Invalid API parameter, please check the documentation."

    def _mistral(self):
        unknown = [[field] for field in self.body.keys() - MISTRAL_FIELDS]
        for index, reply in enumerate(self.replies):
            unknown += [["messages", index, field] for field in reply.keys() - {"role", "content", "tool_calls"}]
            if isinstance(reply["content"], list) and sum("thinking" in it for it in reply["content"]) > 1:
                yield "An assistant message takes one thinking chunk."
        for place in unknown:
            yield f"extra_forbidden at {['body', *place]}: Extra inputs are not permitted"
        if not self._takes_effort("none", "high"):
            yield f"reasoning_effort {self.body['reasoning_effort']} is not supported for this model"
        if any(pair == ("tool", "user") for pair in itertools.pairwise(it["role"] for it in self.messages)):
            yield "Unexpected role 'user' after role 'tool'"
        for call in (call for reply in self.replies for call in reply.get("tool_calls", ())):
            if not re.fullmatch("[a-zA-Z0-9]{9}", call["id"]):
                yield f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9."

    def _signature(self, before, text):
        return digest(self.server.key, self.schemas, unmarked(before), text)

    def _claude(self):
        for index, message in enumerate(self.messages):
            for block in message.get("reasoning_details", ()):
                if block.get("signature") != self._signature(self.messages[:index], block.get("text")):
                    yield STALE

    def _event(self, **fields):
        head = {"id": f"chatcmpl-{self.number}", "object": "chat.completion.chunk", "created": 0}
        return f"data: {json.dumps(head | {'model': self.model} | fields)}\n\n"

    def _delta(self, delta, finish=None):
        return self._event(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    def opening(self, tokens):
        yield self._delta({"role": "assistant", "content": ""})

    def reasoning(self, text):
        if text and self.maker == "claude":
            block = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
            for half in halves(text):
                yield self._delta({"reasoning": half, "reasoning_details": [block | {"text": half}]})
            yield self._delta({"reasoning_details": [block | {"signature": self._signature(self.messages, text)}]})
        elif text and self.maker == "gemini":
            if "extra_body" in self.body:
                yield self._delta({"content": f"<thought>{text}", "extra_content": {"google": {"thought": True}}})
                yield self._delta({"content": "</thought>"})
        elif self.maker == "mistral":
            for half in halves(text):
                yield self._delta({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": half}]}]})
        else:
            yield from (self._delta({"reasoning_content": half}) for half in halves(text))

    def text(self, text):
        for half in halves(text):
            yield self._delta({"content": half})

    def failure(self, message):
        yield f"data: {json.dumps(self.error(500, message))}\n\n"

    def closing(self, wanted, tokens):
        for index, (name, arguments) in enumerate(wanted):
            head = {"index": index, "id": f"call_{self.number}_{index}", "type": "function"}
            if self.maker == "gemini" and not index:
                head["extra_content"] = {"google": {"thought_signature": digest(self.server.key, head["id"])}}
            yield self._delta({"tool_calls": [head | {"function": {"name": name, "arguments": ""}}]})
            for half in halves(arguments):
                yield self._delta({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
        yield self._delta({}, "tool_calls" if wanted else "stop")
        if self.maker == "mistral" or self.body.get("stream_options", {}).get("include_usage"):
            read, cached, output = tokens
            usage = {"prompt_tokens": read, "completion_tokens": output, "total_tokens": read + output}
            own = {"deepseek": {"prompt_cache_hit_tokens": cached}, "kimi": {"cached_tokens": cached}}
            usage |= own.get(self.maker, {"prompt_tokens_details": {"cached_tokens": cached}})
            yield self._event(choices=[], usage=usage)
        yield "data: [DONE]\n\n"


MAKERS = {
    "gpt-": ChatCompletions._gpt,
    "gemini": ChatCompletions._gemini,
    "deepseek": ChatCompletions._deepseek,
    "kimi": ChatCompletions._kimi,
    "qwen": ChatCompletions._qwen,
    "glm": ChatCompletions._glm,
    "mistral": ChatCompletions._mistral,
    "claude": ChatCompletions._claude,
}
