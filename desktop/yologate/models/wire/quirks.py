"""How a model's server departs from its format: known from the model's name, or learnt from a refusal."""

import re
from collections.abc import Iterable, Set
from typing import Any

from yologate.models.errors import Refusal
from yologate.models.wire.wire_format import Option

# Each assistant message needs a `reasoning_content`, also one that another model wrote: DeepSeek, Kimi.
NEEDS_REASONING = "needs reasoning"
TAKES_NO_REASONING = "takes no reasoning"
# A step's first call needs a thought signature: Gemini.
NEEDS_SIGNATURES = "needs signatures"
TAKES_NO_MAPS = "takes no additionalProperties"
TAKES_NO_CACHE_MARKS = "takes no cache marks"
# Ids of nine letters and digits: Mistral. They also suit OpenAI, which takes at most 40.
NEEDS_SHORT_IDS = "needs short ids"
NEEDS_ALTERNATION = "needs alternation"
BLIND = "blind"
# Its tools work only with reasoning off, and it has no Responses API to turn to.
CANNOT_REASON_WITH_TOOLS = "cannot reason with tools"
# These are about what one conversation holds, so they are not kept for the model.
STALE_REASONING = "stale reasoning"
LACKS_THINKING = "lacks thinking"
BAD_PICTURE = "bad picture"
PASSING = frozenset((STALE_REASONING, LACKS_THINKING, BAD_PICTURE))

_BY_NAME = {
    NEEDS_REASONING: r"deepseek|kimi|moonshot|mimo",
    NEEDS_SIGNATURES: r"gemini",
    TAKES_NO_MAPS: r"gemini",
    NEEDS_SHORT_IDS: r"stral|mixtral",
    NEEDS_ALTERNATION: r"stral|mixtral",
}
# The first that fits is taken.
_BY_REFUSAL = {
    NEEDS_SIGNATURES: r"missing.{0,20}thought.?signature",
    STALE_REASONING: r"(invalid|corrupt).{0,20}signature|signature.{0,20}(not valid|required)|bound to a different"
    r"|thinking.{0,80}cannot be modified|invalid.{0,20}redacted_thinking|invalid_encrypted_content"
    r"|encrypted content.{0,120}could not be|item.{0,80}(not found|without its required)",
    NEEDS_REASONING: r"reasoning_content.{0,60}(missing|passed back|required)|missing.{0,20}reasoning_content",
    LACKS_THINKING: r"expected .?thinking|thinking.{0,60}passed back|reasoning_content is missing",
    TAKES_NO_REASONING: r"reasoning_(content|details)|messages.{0,80}['\".]reasoning\b",
    CANNOT_REASON_WITH_TOOLS: r"set reasoning_effort to .?none",
    TAKES_NO_MAPS: r"additional_?properties.{0,80}(parameters|function_decl)",
    TAKES_NO_CACHE_MARKS: r"cache_control",
    NEEDS_SHORT_IDS: r"tool.call.ids? (was|should)|(tool_calls\S*\.id|call_id).{0,40}(too long|pattern)",
    NEEDS_ALTERNATION: r"must alternate|successive user|unexpected role .user. after",
}
_PICTURES = re.compile(r"image|vision|multi-?modal", re.IGNORECASE)
_NO_PICTURES = re.compile(r"support|unknown variant|not an? (vision|multi)", re.IGNORECASE)
# Options that are sent only when asked for, which a server may refuse without saying so.
_UNUSUAL = re.compile(r"effort|think|tool_choice|tool_stream|template")
_REASONING = re.compile(r"effort|think|reason", re.IGNORECASE)


def quirks_of(name: str) -> set[str]:
    return {quirk for quirk, pattern in _BY_NAME.items() if re.search(pattern, name, re.IGNORECASE)}


def _refused(path: str, value: Any) -> str:
    return f"refuses {path}={value}"


def choose(options: Iterable[Option], quirks: Set[str]) -> dict[str, Any]:
    """Of each option, the first form that has not been refused."""
    allowed = ([form for form in option if _refused(*form) not in quirks] for option in options)
    return dict(forms[0] for forms in allowed if forms)


def with_options(body: dict[str, Any], chosen: dict[str, Any]) -> dict[str, Any]:
    whole = dict(body)
    for path, value in chosen.items():
        outer, _, inner = path.partition(".")
        whole[outer] = whole.get(outer, {}) | {inner: value} if inner else value
    return whole


def lesson(refusal: Refusal, quirks: Set[str], chosen: dict[str, Any], showed_pictures: bool) -> str:
    """A further quirk with which the request may pass; empty if the refusal points to none."""
    if refusal.is_overflow or refusal.status in (401, 402, 403, 429):
        return ""
    for quirk, pattern in _BY_REFUSAL.items():
        if quirk not in quirks and re.search(pattern, refusal.text, re.IGNORECASE):
            return quirk
    if showed_pictures and _PICTURES.search(refusal.text):
        return BLIND if _NO_PICTURES.search(refusal.text) else BAD_PICTURE
    if refusal.status not in (400, 422):
        return ""
    # A refusal names the field at fault before those that it suggests, and a field says more than its parent.
    for part in (-1, 0):
        fields = {path: path.split(".")[part].replace("_", "[_ ]") for path in chosen}
        named = {path: re.search(rf"\b{field}\b", refusal.text, re.IGNORECASE) for path, field in fields.items()}
        if places := [(found.start(), path) for path, found in named.items() if found]:
            path = min(places)[1]
            return _refused(path, chosen[path])
    suspects = [path for path in chosen if _UNUSUAL.search(path)]
    if _REASONING.search(refusal.text):
        suspects.sort(key=lambda path: not _REASONING.search(path))
    return _refused(suspects[0], chosen[suspects[0]]) if suspects else ""
