"""OpenAI's Responses API. Nothing is stored there, so reasoning comes encrypted and goes back with each request."""

import re
from typing import TYPE_CHECKING, Any

from yologate.models.errors import Refusal, declined
from yologate.models.providers.openai.chat import efforts, function_tools
from yologate.models.wire.reasoning_replay import Layout, in_order
from yologate.models.wire.tool_calls import arguments_text, data_url, result_text, short_id
from yologate.models.wire.wire_format import Option, Target, WireFormat
from yologate.protocol.model import Completion, Message, Prompt, ReplyListener, Tokens, ToolCall

if TYPE_CHECKING:
    import httpx2
    import openai
    from openai.types.responses import Response, ResponseOutputItem, ResponseStreamEvent

_DOES_NOT_REASON = re.compile(r"(chat)?gpt-[34]|.*-chat")
_LONGEST_ID = 64


def _call_id(given: str) -> str:
    return given if len(given) <= _LONGEST_ID else short_id(given)


class OpenAIResponses(WireFormat):
    path = "/responses"
    echo_prefix = "responses "

    def __init__(self, target: Target, listener: ReplyListener) -> None:
        super().__init__(target, listener)
        self._items: list[ResponseOutputItem] = []
        self._response: Response | None = None
        self._has_spoken = self._has_reasoned = False

    def body(self, prompt: Prompt) -> dict[str, Any]:
        items = [item for message in prompt.messages for item in self._on_wire(message)]
        body = {"model": self.target.name, "store": False, "input": items}
        if prompt.system:
            body["instructions"] = prompt.system
        if prompt.tools:
            # Strict, the default here, makes every parameter required.
            body["tools"] = [{"type": "function", **it, "strict": False} for it in function_tools(prompt, self.target)]
        if prompt.answer_schema:
            schema = {"name": "answer", "schema": prompt.answer_schema, "strict": False}
            body["text"] = {"format": {"type": "json_schema", **schema}}
        return body

    def _on_wire(self, message: Message) -> list[dict[str, Any]]:
        if message.role == "tool":
            text = result_text(message)
            images = [{"type": "input_image", "image_url": data_url(it), "detail": "auto"} for it in message.pictures]
            output = [{"type": "input_text", "text": text}, *images] if images else text
            return [{"type": "function_call_output", "call_id": _call_id(message.call_id), "output": output}]
        items = []
        for part, entry in in_order(message, message.echo.get(self.source, ())):
            if isinstance(part, ToolCall):
                named = {"call_id": _call_id(part.id), "name": part.name, "arguments": arguments_text(part)}
                items.append({"type": "function_call", **named})
            elif part is None:
                items.append(entry)
            else:
                phase = {"phase": entry["phase"]} if entry.get("phase") else {}
                items.append({"type": "message", "role": message.role, "content": part, **phase})
        return items

    def options(self, prompt: Prompt) -> list[Option]:
        options: list[Option] = []
        if not _DOES_NOT_REASON.match(self.target.name):
            options += [
                efforts("reasoning.effort", prompt.effort),
                [("reasoning.summary", "auto")],
                [("include", ["reasoning.encrypted_content"])],
            ]
        given = {
            "prompt_cache_key": prompt.cache_key or None,
            "tool_choice": "none" if prompt.words_only and prompt.tools else None,
            "temperature": prompt.temperature,
            "max_output_tokens": prompt.max_tokens,
        }
        return options + [[(path, value)] for path, value in given.items() if value is not None]

    async def send(self, client: "openai.AsyncOpenAI", body: dict[str, Any]) -> "tuple[httpx2.Response, Any]":
        stream = await client.responses.create(**body, stream=True)
        return stream.response, stream

    def add(self, event: "ResponseStreamEvent") -> None:
        # The items come whole. The SDK's stream helper gives no response when one is cut off or fails.
        if event.type == "response.output_text.delta" or event.type == "response.refusal.delta":
            self._has_spoken = True
            self.listener.text(event.delta)
        elif event.type == "response.reasoning_summary_text.delta" or event.type == "response.reasoning_text.delta":
            self._has_reasoned = True
            self.listener.reasoning(event.delta)
        elif event.type == "response.reasoning_summary_part.added" and self._has_reasoned:
            self.listener.reasoning("\n\n")
        elif event.type == "response.output_item.added" and event.item.type == "message" and self._has_spoken:
            self.listener.text("\n\n")
        elif event.type == "response.output_item.done":
            self._items.append(event.item)
        elif event.type in ("response.output_item.added", "response.function_call_arguments.delta"):
            self.listener.working()
        elif event.type == "error":
            raise Refusal(0, event.to_dict(warnings=False))
        elif (
            event.type == "response.completed" or event.type == "response.incomplete" or event.type == "response.failed"
        ):
            self._response = event.response

    def add_whole(self, answer: dict[str, Any]) -> None:
        from openai.types.responses import Response

        self._response = Response.construct(**answer)
        self.listener.text(self._response.output_text)

    def finish(self) -> Completion | None:
        if (response := self._response) is None:
            return None
        if response.error or response.status == "failed":
            raise Refusal(0, response.error.to_dict(warnings=False) if response.error else "")
        if response.incomplete_details and response.incomplete_details.reason == "content_filter":
            raise declined()
        text, calls = "", list[ToolCall]()
        layout: Layout = []
        for item in self._items or response.output or ():
            if item.type == "message":
                said = "".join(it.text if it.type == "output_text" else it.refusal for it in item.content)
                said = f"\n\n{said}" if text else said
                text += said
                layout.append({"text": len(said), "phase": item.phase})
            elif item.type == "function_call":
                layout.append({"call": len(calls)})
                calls.append(ToolCall(item.call_id or "", item.name or "", item.arguments or "{}"))
            # With only an id, it would be looked for among what is stored.
            elif item.type == "reasoning" and (item.encrypted_content or item.content):
                layout.append(item.model_dump(exclude_none=True, exclude={"status"}, warnings=False))
        tokens = Tokens()
        if usage := response.usage:
            details = dict(usage.input_tokens_details or ())
            cached, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
            tokens = Tokens(usage.input_tokens or 0, cached, written, usage.output_tokens or 0)
        message = Message("assistant", text, tuple(calls), echo={self.source: layout})
        return Completion(message, tokens, cut_off=response.status == "incomplete")
