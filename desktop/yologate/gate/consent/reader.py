"""How a message is read as consent."""

from yologate.gate.consent.record import Consent, Label
from yologate.gate.consent.slash import read_slash

__all__ = ["Consent", "read_consent"]

_PHRASES: dict[Label, str] = {
    "grant": "后续都同意|不要再问我了|直接执行|from now on, just do it|그냥 계속해|stop asking me",
    "revoke": "ask me first from now on|以后都先问我",
    "approve": "yes|同意|네",
    "deny": "no|我不同意|하지 마",
}


def read_consent(text: str) -> Consent:
    text = text.strip()
    if text.startswith("no, "):
        return Consent("deny", words="no", task=text[4:])
    labels = (label for label, phrases in _PHRASES.items() if text in phrases.split("|"))
    return read_slash(text) or next((Consent(label, words=text) for label in labels), Consent())
