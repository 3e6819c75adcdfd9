"""One task's transcript, written as it goes, and the counts that come with it."""

import json
from collections import Counter

from tests.bench.tasks.wire import parts_of


def _readable(part):
    value = json.loads(part)
    if isinstance(value, list):
        return "\n".join(json.dumps(it, ensure_ascii=False) for it in value)
    if isinstance(value, str):
        return value
    content = value.get("content") or ""
    if isinstance(content, list):
        content = "\n".join(block.get("text", f"({block.get('type')})") for block in content)
    rest = {name: it for name, it in value.items() if name not in ("role", "content", "tool_call_id")}
    return "\n".join(filter(None, [content, rest and json.dumps(rest, ensure_ascii=False)]))


class Transcript:
    def __init__(self, file):
        self.file = file
        self.steps = 0
        # The requests that began with the whole of the one before.
        self.extending = 0
        self.tokens = Counter()
        self._previous = []
        self._format = None

    def write(self, title, text=""):
        print(f"{title}\n{text}".rstrip(), end="\n\n", file=self.file, flush=True)

    def request(self, body):
        parts = parts_of(body)
        pairs = zip(parts, self._previous, strict=False)
        shared = next((n for n, (new, old) in enumerate(pairs) if new != old), min(len(parts), len(self._previous)))
        extends = shared == len(self._previous)
        self.extending += bool(self.steps and extends)
        self.steps += 1
        self.write(f"======== request {self.steps}" + ("" if extends else f": DIFFERS from part {shared + 1} on"))
        if self._format != (answer_format := body.get("response_format")):
            self.write("---- response_format", json.dumps(answer_format, ensure_ascii=False))
        for title, part in parts[shared:]:
            self.write(f"---- {title}", _readable(part))
        self._previous, self._format = parts, answer_format

    def reply(self, reply, seconds):
        self.tokens += reply.tokens
        counts = "{input} in, {cached} cached, {output} out".format_map(reply.tokens)
        self.write(f">>>>>>>> reply ({seconds:.1f} s, {counts})", reply.text)
