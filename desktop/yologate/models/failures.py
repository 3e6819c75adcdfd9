"""What went wrong with a model, in words that say what to do."""

import re
from typing import Any

import msgspec

from yologate.host.display import one_line
from yologate.host.language import tr
from yologate.protocol.model import ContextOverflowError, ModelError

_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input|request) (is )?too (long|large)|request_too_large"
    r"|maximum (prompt length|number of tokens)|too many (input )?tokens|token count.{0,40}exceeds"
    r"|exceeded model token limit|range of input length",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"api[ _-]key (is )?(not valid|invalid|expired)|(invalid|incorrect|valid) api[ _-]key", re.I)
_NO_CREDIT = re.compile(r"insufficient[ _](quota|balance|credit)|credit balance", re.IGNORECASE)
_NO_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such|not a valid) model|model.{0,80}not (found|exist)", re.IGNORECASE
)
# For an error that arrives inside a stream, with a type and no status.
_STATUS_OF_TYPE = {"rate_limit_error": 429, "overloaded_error": 529, "authentication_error": 401}


class Refusal(Exception):
    """A server's error as it came, which may quote the key. `explain` makes it fit to be shown."""

    def __init__(self, status: int, body: Any) -> None:
        super().__init__(status)
        self.text = body if isinstance(body, str) else msgspec.json.encode(body).decode()
        while isinstance(body, list | dict) and body:
            if isinstance(body, list):
                body = body[0]
                continue
            code = body.get("code")
            status = status or (code if isinstance(code, int) else _STATUS_OF_TYPE.get(str(body.get("type")), 0))
            body = body.get("error") or body.get("message") or body.get("detail")
        self.status = status
        self.message = body if isinstance(body, str) else self.text

    @classmethod
    def of_response(cls, status: int, content: bytes) -> "Refusal":
        try:
            return cls(status, msgspec.json.decode(content))
        except ValueError:
            return cls(status, content.decode(errors="replace"))


def without_key(text: str, key: str) -> str:
    # A stand-in such as "x", for a server that checks none, would blot out half the message.
    return one_line((text.replace(key, "[key]") if len(key) > 3 else text).strip(), 400)


def explain(refusal: Refusal, host: str, model: str, key: str) -> ModelError:
    status, text = refusal.status, refusal.text
    said = tr("It said: {message}", message=without_key(refusal.message, key)) if refusal.message.strip() else ""
    if status == 413 or (status != 429 and _TOO_LONG.search(text)):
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
    elif status >= 500 or not status:
        advice = tr("{host} is busy or has a fault. Try again in a moment.", host=host)
    else:
        advice = tr("{host} refused the request ({status}). Try again, or try another model.", host=host, status=status)
    return ModelError(f"{advice} {said}".strip())


def dropped(host: str) -> ModelError:
    return ModelError(tr("The connection to {host} dropped before the reply was complete. Try again.", host=host))


def closed() -> ModelError:
    return ModelError(tr("The model was changed in the middle of this turn. Ask again to go on with the new one."))


def declined() -> ModelError:
    return ModelError(tr("The provider's filter stopped this reply. Put the request another way, or change model."))
