"""OpenAI's Responses API."""

import itertools
import json

from tests.support.providers.wire import Wire, digest, halves


class Responses(Wire):
    def __init__(self, body, number, server):
        super().__init__(body, number, server)
        self.output = []
        self.sequence = itertools.count()

    def faults(self):
        items = self.body["input"]
        if self.model.startswith("gpt-4") and "reasoning" in self.body:
            yield "Unsupported parameter: 'reasoning.effort' is not supported with this model."
        if self.model.endswith("-pro") and self.body.get("reasoning", {}).get("effort") in ("none", "minimal"):
            yield "Unsupported value: 'reasoning.effort' does not support this value with this model."
        if not self.model.startswith("gpt-4") and "temperature" in self.body:
            yield "Unsupported parameter: 'temperature' is not supported with this model."
        if any("name" not in tool for tool in self.body.get("tools", ())):
            yield "Missing required parameter: 'tools[0].name'."
        asked, answered = (
            {item["call_id"] for item in items if item.get("type") == kind}
            for kind in ("function_call", "function_call_output")
        )
        for call_id in asked ^ answered:
            yield f"No tool output found for function call {call_id}."
        if any(len(call_id) > 64 for call_id in asked):
            yield "Invalid 'input[1].call_id': string too long. Expected a string with maximum length 64."
        for item, following in itertools.zip_longest(items, items[1:], fillvalue={"role": "user"}):
            if item.get("type") != "reasoning":
                continue
            if "encrypted_content" not in item:
                yield f"Item with id '{item['id']}' not found. Items are not persisted when `store` is set to false."
            if item["encrypted_content"] != digest(self.server.key, item["id"]):
                yield f"The encrypted content for item {item['id']} could not be verified."
            if following.get("role") == "user":
                yield f"Item '{item['id']}' of type 'reasoning' was provided without its required following item."

    def _event(self, kind, **fields):
        data = {"type": f"response.{kind}", "sequence_number": next(self.sequence)} | fields
        return f"event: {data['type']}\ndata: {json.dumps(data)}\n\n"

    def _response(self, status, **fields):
        head = {"id": f"resp_{self.number}", "object": "response", "created_at": 0, "model": self.model}
        return head | {"status": status, "output": self.output} | fields

    def _of_item(self, kind, **fields):
        return self._event(kind, item_id=self.output[-1]["id"], output_index=len(self.output) - 1, **fields)

    def _add(self, item):
        yield from self._done()
        self.output.append(item | {"id": f"item_{self.number}_{len(self.output)}"})
        yield self._event("output_item.added", output_index=len(self.output) - 1, item=self.output[-1])

    def _done(self):
        if self.output:
            yield self._event("output_item.done", output_index=len(self.output) - 1, item=self.output[-1])

    def opening(self, tokens):
        yield self._event("created", response=self._response("in_progress"))

    def reasoning(self, text):
        if not text:
            return
        yield from self._add({"type": "reasoning", "summary": []})
        item = self.output[-1]
        if self.body.get("reasoning", {}).get("summary"):
            item["summary"] = [{"type": "summary_text", "text": text}]
            for half in halves(text):
                yield self._of_item("reasoning_summary_text.delta", summary_index=0, delta=half)
        if "reasoning.encrypted_content" in self.body.get("include", ()):
            item["encrypted_content"] = digest(self.server.key, item["id"])

    def text(self, text):
        if text and not (self.output and self.output[-1]["type"] == "message"):
            yield from self._add({"type": "message", "role": "assistant", "phase": "commentary", "content": []})
            self.output[-1]["content"] = [part := {"type": "output_text", "text": "", "annotations": []}]
            yield self._of_item("content_part.added", content_index=0, part=part)
        for half in halves(text):
            self.output[-1]["content"][0]["text"] += half
            yield self._of_item("output_text.delta", content_index=0, delta=half, logprobs=[])

    def failure(self, message):
        yield self._event(
            "failed", response=self._response("failed", error={"code": "server_error", "message": message})
        )

    def closing(self, wanted, tokens):
        for index, (name, arguments) in enumerate(wanted):
            call = {"call_id": f"call_{self.number}_{index}", "name": name, "arguments": ""}
            yield from self._add({"type": "function_call"} | call)
            self.output[-1]["arguments"] = arguments
            yield from (self._of_item("function_call_arguments.delta", delta=half) for half in halves(arguments))
        yield from self._done()
        usage = {"input_tokens": tokens[0], "input_tokens_details": {"cached_tokens": tokens[1]}}
        yield self._event("completed", response=self._response("completed", usage=usage | {"output_tokens": tokens[2]}))
