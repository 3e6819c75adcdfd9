"""What went wrong with a model, in words that say what to do."""

import json
import re
from typing import Any

import msgspec

from yologate.models.endpoint_address import EndpointAddress
from yologate.protocol.model import ContextOverflowError, ModelDownError, ModelError
from yologate.text.formatting import one_line
from yologate.text.translation import tr

_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit|overflow)|(prompt|input|request|messages?) (is |was )?too (long|large)"
    r"|request_too_large|maximum (prompt length|number of tokens|(model|allowed input) length|context)"
    r"|too many (input )?tokens|token count.{0,40}exceeds|exceeded model token limit|range of input length"
    r"|(prompt|input|tokens).{0,40}exceed(s|ed)? (the )?(max|configured limit)|reduce the length of the messages"
    r"|token limit exceeded|max_new_tokens. must be <=|prompt ?超长|(message size \d+|decoded body) exceeds",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"api[ _-]key (is )?(not valid|invalid|expired)|(invalid|incorrect|valid) api[ _-]key", re.I)
# DashScope calls its limit on tokens a minute "insufficient_quota" too, and links to "#token-limit".
_NO_CREDIT = re.compile(
    r"^(?!.*#token-limit).*(insufficient[ _](quota|balance|credit)|credit balance|arrearage|余额不足)", re.I | re.S
)
_NO_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such|not a valid) model|model.{0,80}not (found|exist)", re.IGNORECASE
)
# For an error that arrives inside a stream, with a type and no status.
_STATUS_OF_KIND = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
}


class Refusal(Exception):
    """A server's error as it came, which may quote the key. `explain` makes it fit to be shown."""

    def __init__(self, status: int, body: Any) -> None:
        """`status` is 0 for an error inside a stream."""
        super().__init__(status)
        self.is_in_stream = not status
        self.text = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
        while isinstance(body, list | dict) and body:
            if isinstance(body, list):
                body = body[0]
                continue
            code = body.get("code")
            by_kind = _STATUS_OF_KIND.get(str(code)) or _STATUS_OF_KIND.get(str(body.get("type")), 0)
            status = status or (code if isinstance(code, int) and 400 <= code < 600 else by_kind)
            # OpenRouter's own message is only "Provider returned error".
            passed_on = isinstance(body.get("metadata"), dict) and body["metadata"].get("raw")
            body = passed_on or body.get("error") or body.get("message") or body.get("detail")
        self.status = status
        self.message = body if isinstance(body, str) else self.text

    @classmethod
    def of_response(cls, status: int, content: bytes) -> "Refusal":
        try:
            return cls(status, msgspec.json.decode(content))
        except ValueError:
            return cls(status, content.decode(errors="replace"))

    @property
    def is_overflow(self) -> bool:
        return self.status == 413 or (self.status != 429 and bool(_TOO_LONG.search(self.text)))

    @property
    def is_unknown_path(self) -> bool:
        return self.status in (404, 405, 501) and not re.search(r"\bmodel|\bitem", self.message, re.IGNORECASE)

    @property
    def may_pass(self) -> bool:
        """Whether the same request may succeed in a moment."""
        is_fault = self.status in (0, 408, 429) or self.status >= 500
        return is_fault and not self.is_overflow and not _NO_CREDIT.search(self.text)


def without_key(text: str, key: str) -> str:
    # A stand-in such as "x", for a server that checks none, would blot out half the message.
    return one_line((text.replace(key, "[key]") if len(key) > 3 else text).strip(), 400)


def explain(refusal: Refusal, host: str, model: str, key: str) -> ModelError:
    status, text = refusal.status, refusal.text
    said = tr("It said: {message}", message=without_key(refusal.message, key)) if refusal.message.strip() else ""
    if refusal.is_overflow:
        return ContextOverflowError(f"{tr('The conversation is too long for {model}.', model=model)} {said}")
    if status in (401, 403) and not key:
        advice = tr(
            "{host} needs a key, and none is stored. Enter one in the settings, "
            "or set YOLOGATE_API_KEY together with YOLOGATE_BASE_URL and YOLOGATE_MODEL.",
            host=host,
        )
    elif status == 401 or _BAD_KEY.search(text):
        # Its own words are left out, since they tend to quote part of the key.
        return ModelError(
            tr("{host} refused the API key. Check the key in the settings or YOLOGATE_API_KEY.", host=host)
        )
    elif status == 402 or _NO_CREDIT.search(text):
        advice = tr("The account at {host} is out of credit. Add some, or choose another model.", host=host)
    elif status == 403:
        advice = tr("{host} does not allow this with your key. Check the key and the model's name.", host=host)
    elif status == 429:
        advice = tr("The rate limit at {host} was reached. Wait a little, then try again.", host=host)
    elif model and (_NO_MODEL.search(text) or (status == 404 and "model" in text)):
        advice = tr("{host} has no model named “{model}”. Choose another in the settings.", host=host, model=model)
    elif status in (404, 405) or 300 <= status < 400:
        advice = tr("{host} has no model API at that address ({status}). Check the address.", host=host, status=status)
    elif refusal.may_pass:
        advice = tr("{host} is busy or has a fault. Try again in a moment.", host=host)
    else:
        advice = tr("{host} refused the request ({status}). Try again, or try another model.", host=host, status=status)
    is_down = refusal.may_pass or status == 402 or _NO_CREDIT.search(text)
    return (ModelDownError if is_down else ModelError)(f"{advice} {said}".strip())


def overflowed() -> Refusal:
    """For a server that says so only by the way in which it stops."""
    return Refusal(413, "")


def unreachable(address: EndpointAddress, cause: str) -> ModelError:
    host = address.host
    if address.on_this_computer:
        return ModelDownError(
            tr(
                "Cannot connect to {host} ({cause}). Start the model server, or check its address.",
                host=host,
                cause=cause,
            )
        )
    return ModelDownError(
        tr("Cannot connect to {host} ({cause}). Check the address and the network.", host=host, cause=cause)
    )


def no_model_server(host: str) -> ModelError:
    return ModelError(
        tr("{host} answered, but not as a model server does. Check the address and the provider.", host=host)
    )


def dropped(host: str) -> ModelError:
    return ModelError(tr("The connection to {host} dropped before the reply was complete. Try again.", host=host))


def closed() -> ModelError:
    return ModelError(tr("The model was changed in the middle of this turn. Ask again to go on with the new one."))


def declined() -> ModelError:
    return ModelError(tr("The provider's filter stopped this reply. Put the request another way, or change model."))
