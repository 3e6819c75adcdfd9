"""The effect (fetch, form, message or publish) that a request or connection would have."""

import email.parser
import email.policy
import json
import re
from urllib.parse import parse_qsl

from msgspec.structs import replace

from yologate.network.destination import Destination
from yologate.network.local_services import MESSAGE_PORTS, port_permission
from yologate.network.permissions import bound_to
from yologate.network.request import GatewayRequest
from yologate.protocol.effects import Access, Effect
from yologate.text.formatting import size_text
from yologate.text.translation import tr

_MESSAGE_API = re.compile(
    r"https?://(?:hooks\.slack\.com/|slack\.com/api/chat\.|(?:\w+\.)?discord(?:app)?\.com/api/.*(?:webhooks|messages)"
    r"|api\.telegram\.org/bot[^/]*/(?:send|forward|copy|edit)|[\w.-]+\.webhook\.office\.com/|chat\.googleapis\.com/"
    r"|open\.(?:feishu\.cn|larksuite\.com)/open-apis/(?:bot|im)/|oapi\.dingtalk\.com/robot/"
    r"|qyapi\.weixin\.qq\.com/cgi-bin/(?:webhook|message)/|api\.line\.me/v2/bot/message/|kapi\.kakao\.com/.*/talk/"
    r"|api\.twilio\.com/.*/Messages|api\.sendgrid\.com/v3/mail/|api(?:\.eu)?\.mailgun\.net/.*/messages"
    r"|api\.(?:resend\.com|postmarkapp\.com)/email|gmail\.googleapis\.com/.*/send|api\.pushover\.net/1/messages"
    r"|graph\.microsoft\.com/.*/(?:sendMail|messages)|api\.github\.com/repos/.*/(?:comments|reviews)"
    r"|[^/]+/_matrix/client/.*/send/)",
    re.IGNORECASE,
)
_TEXT_FIELDS = ("text", "content", "message", "body", "html")
_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"

Fields = tuple[tuple[str, str], ...]


def _text(content: bytes) -> str:
    return "" if b"\0" in content else content.decode(errors="replace")


def _json_fields(content: bytes) -> Fields | None:
    try:
        value = json.loads(content)
    except (ValueError, RecursionError):
        return None
    items = value.items() if isinstance(value, dict) else ()
    return tuple((name, one if isinstance(one, str) else json.dumps(one, ensure_ascii=False)) for name, one in items)


def _multipart_fields(content_type: str, content: bytes) -> tuple[Fields, bool]:
    """The fields, and whether a file is among them."""
    parser = email.parser.BytesParser(policy=email.policy.HTTP)
    message = parser.parsebytes(f"Content-Type: {content_type}\r\n\r\n".encode("latin-1") + content)
    parts = [part for part in message.walk() if not part.is_multipart()]
    fields = []
    for part in parts:
        payload = part.get_payload(decode=True)
        value = part.get_filename() or (_text(payload) if isinstance(payload, bytes) else "")
        fields.append((str(part.get_param("name", "", "content-disposition")), value))
    return tuple(fields), any(part.get_filename() for part in parts)


def form_fields(request: GatewayRequest) -> tuple[Fields, bool]:
    """The body's fields, and whether they are a form's rather than an upload's or an API call's."""
    content_type, content = request.headers.get("content-type", ""), request.content
    if (fields := _json_fields(content)) is not None:
        return fields, False
    if content_type.lower().startswith(_MULTIPART):
        fields, has_file = _multipart_fields(content_type, content)
        return fields, not has_file
    if content_type.lower().startswith(_FORM) and "=" in _text(content):
        return tuple(parse_qsl(_text(content), keep_blank_values=True)), True
    return (), False


def is_message(request: GatewayRequest) -> bool:
    return bool(_MESSAGE_API.match(str(request.url)))


def fetch_effect(request: GatewayRequest, reason: str) -> Effect:
    host = request.url.destination.host
    return Effect("fetch", host, reason, text=str(request.url), opens=Access(requests=(request.line,)))


def sending_effect(request: GatewayRequest) -> Effect:
    """For a request that is more than a fetch."""
    target, opens = str(request.url), Access(requests=(request.line,))
    pushes = request.is_literal and request.method in ("GET", "POST")
    if pushes and (repository := request.repository("receive")):
        opens = Access(requests=(f"POST {repository}/git-receive-pack",))
        return Effect("publish", repository, tr("It pushes to a git repository."), opens=opens)
    service = port_permission(request.url.destination)
    if request.upgrades:
        reason = tr("It opens a two-way connection, over which anything can be sent.")
        return Effect(
            "publish", target, reason, opens=Access(hosts=(str(request.url.destination),)), permission=service
        )
    fields, is_form = form_fields(request)
    text = _text(request.content)
    if request.other_host:
        reason = tr("It connects to one host but addresses another, {host}.", host=request.other_host)
        return Effect("publish", target, reason, text=text, opens=opens)
    if is_message(request):
        fields += tuple(parse_qsl(request.url.path.partition("?")[2]))
        text = next((value for name, value in fields if name.lower() in _TEXT_FIELDS), text)
        rest = tuple(field for field in fields if field[1] != text)
        return Effect("message", target, tr("It sends a message."), text=text, fields=rest, opens=opens)
    if not request.whole:
        reason = tr("It sends more than {size} to another service.", size=size_text(len(request.body)))
        return Effect("publish", target, reason, text=text, fields=fields, opens=opens, permission=service)
    if is_form and request.method == "POST":
        return Effect("form", target, tr("It submits a form."), fields=fields, opens=opens)
    reason = tr("It sends a {method} request, which can change things there.", method=request.method)
    return Effect("publish", target, reason, text=text, opens=opens, permission=service)


def held_effect(request: GatewayRequest) -> Effect:
    """As `sending_effect`, for a real request. Its yes holds only for the body that it shows."""
    effect = sending_effect(request)
    if effect.opens.requests != (request.line,) or request.repository("receive") == effect.target:
        return effect
    return replace(effect, opens=Access(requests=(bound_to(request.line, *request.stable_content),)))


def connection_effect(destination: Destination) -> Effect:
    """For traffic that the gateway cannot read."""
    opens = Access(hosts=(str(destination),))
    if destination.port in MESSAGE_PORTS:
        return Effect("message", str(destination), tr("It connects to a mail or chat server."), opens=opens)
    reason = tr("Yologate cannot read this connection, so anything could be sent over it.")
    return Effect("publish", str(destination), reason, opens=opens, permission=port_permission(destination))


def disclosure_effect(destination: Destination, secret: str) -> Effect:
    """For a fetch that holds a value which the command has only by a standing permission."""
    reason = tr("It sends a value from {path}.", path=secret)
    opens, service = Access(requests=(f"DISCLOSE {secret} to {destination}",)), port_permission(destination)
    headline = tr("Send a secret to {target}", target=destination)
    return Effect("secret", str(destination), reason, opens=opens, headline=headline, permission=service)
