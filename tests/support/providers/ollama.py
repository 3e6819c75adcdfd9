"""Ollama's own chat API."""

import json

from tests.support.providers.wire import Wire, halves


def load(server, body):
    """A request reloads the model with the context that it names, or else with the server's."""
    asked = body.get("options", {}).get("num_ctx", server.ollama["default"])
    tokens = min(asked, server.ollama["trained"])
    server.pages["/api/ps"] = {"models": [{"name": f"{body['model']}:latest", "context_length": tokens}]}
    return tokens


class OllamaChat(Wire):
    content_type = "application/x-ndjson"

    def error(self, status, message):
        return {"error": message}

    def faults(self):
        tokens = load(self.server, self.body)
        if self.body.get("think") and "thinking" not in self.model:
            yield f'"{self.model}" does not support thinking'
        calls = [call for message in self.body["messages"] for call in message.get("tool_calls", ())]
        if not all(isinstance(call["function"]["arguments"], dict) for call in calls):
            yield "json: cannot unmarshal string into Go struct field"
        if self.body.get("truncate") is False and len(json.dumps(self.body["messages"])) // 4 > tokens:
            yield "the input length exceeds the context length"

    def _line(self, said, **fields):
        message = {"role": "assistant", "content": ""} | said
        return json.dumps({"model": self.model, "message": message, "done": False} | fields) + "\n"

    def opening(self, tokens):
        return ()

    def reasoning(self, text):
        return [self._line({"thinking": half}) for half in halves(text)]

    def text(self, text):
        return [self._line({"content": half}) for half in halves(text)]

    def failure(self, message):
        yield json.dumps({"error": message}) + "\n"

    def closing(self, wanted, tokens):
        for index, (name, arguments) in enumerate(wanted):
            function = {"index": index, "name": name, "arguments": json.loads(arguments)}
            yield self._line({"tool_calls": [{"id": f"call_{self.number}_{index}", "function": function}]})
        counts = {"prompt_eval_count": tokens[0], "prompt_eval_cached_count": tokens[1], "eval_count": tokens[2]}
        yield self._line({}, done=True, done_reason="stop", **counts)
