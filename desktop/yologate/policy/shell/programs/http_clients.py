"""HTTP clients. What a request amounts to is decided as it is for one that the gateway holds."""

import json
import posixpath
import re
from dataclasses import dataclass, field
from urllib.parse import quote_plus, urlencode

from msgspec.structs import replace

from yologate.network.destination import Url
from yologate.network.effects import fetch_effect, sending_effect
from yologate.network.request import GatewayRequest
from yologate.policy.shell.external_effects import host_of, reach_out
from yologate.policy.shell.partial_text import UNKNOWN, known, known_start, shown
from yologate.policy.shell.program_call import ProgramCall
from yologate.protocol.effects import ANY_HOST, Access
from yologate.text.translation import tr

_FORM = "application/x-www-form-urlencoded"
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_ITEM = re.compile(r"([^:=@]*)(:=@|=@|==|:=|=|@|:)(.*)", re.DOTALL)


@dataclass
class _Message:
    method: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    body: str | None = None
    # Fields of a form that has files among them.
    attached: tuple[tuple[str, str], ...] = ()

    def add_headers(self, call: ProgramCall, lines: list[str]) -> None:
        for line in lines:
            name, _, value = (call.read(line[1:]).text() if line.startswith("@") else line).partition(":")
            self.headers[name.strip().lower()] = value.strip()


def _send(call: ProgramCall, address: str, message: _Message) -> None:
    method = message.method.upper() or ("GET" if message.body is None else "POST")
    sends = message.body is not None or method not in ("GET", "HEAD")
    address = address if re.match(rf"[\w+.-]+:/|{UNKNOWN}", address) else f"http://{address}"
    try:
        url = Url.parse(shown(address))
    except ValueError:
        if sends:
            host = host_of(known_start(address)) if known(address) else ANY_HOST
            reason = tr("It sends data to another computer.")
            reach_out(call, "publish", [host], address, reason=reason, text=message.body or "")
        if not sends or not known(address):
            call.doubt(tr("What it fetches, or from where, cannot be told."))
        return
    request = GatewayRequest(shown(method), url, message.headers, shown(message.body or "").encode(), whole=True)
    if sends or not request.only_gets:
        effect = sending_effect(request)
        if message.attached:
            effect = replace(effect, kind="publish", fields=message.attached, reason=tr("It uploads a file."))
        if method == "DELETE":
            effect = replace(effect, permission=None)
        exact = known(address + method)
        call.findings.add(effect if exact else replace(effect, opens=Access(hosts=(str(url.destination),))))
    elif not known(address + "".join(map("".join, message.headers.items()))) or not request.has_small_headers:
        call.doubt(tr("What it fetches, or from where, cannot be told."))
    elif not call.shell.may_fetch(address):
        call.findings.add(fetch_effect(request, tr("This address could carry data out.")))


def _encoded(call: ProgramCall, item: str) -> str:
    """An item of --data-urlencode."""
    if not known(item.partition("=")[0]):
        call.doubt()
    name, mark, value = found.groups() if (found := re.fullmatch(r"([^=@]*)([=@])(.*)", item, re.S)) else ("", "", item)
    value = shown(call.read(value).guess() if mark == "@" else value)
    return (f"{name}=" if name else "") + quote_plus(value)


def _curl_body(call: ProgramCall, message: _Message) -> None:
    pieces, fields, has_file = [], [], False
    for name, value in call.options.given:
        if name in ("-d", "--data", "--data-binary", "--data-ascii", "--json"):
            pieces.append(call.read(value[1:]).guess() if value.startswith("@") else value)
        elif name == "--data-raw":
            pieces.append(value)
        elif name == "--data-urlencode":
            pieces.append(_encoded(call, value))
        elif name in ("-F", "--form", "--form-string"):
            key, _, text = value.partition("=")
            if name != "--form-string" and text.startswith(("@", "<")):
                content = call.read(text[1:].partition(";")[0].strip('"')).guess()
                has_file |= text[0] == "@"
                text = text if text[0] == "@" else content
            fields.append((shown(key), shown(text)))
        elif name in ("-T", "--upload-file"):
            pieces.append(call.read(value).guess())
            message.method = message.method or "PUT"
    if pieces or fields:
        message.body = "&".join([*pieces, *([urlencode(fields)] if fields else [])])
        message.attached = tuple(fields) if has_file else ()
        plain = call.options.has("--json -T --upload-file --data-binary")
        message.headers.setdefault("content-type", "" if plain else _FORM)


def curl(call: ProgramCall) -> None:
    options = call.options
    message = _Message(options.last("-X --request") or ("HEAD" if options.has("-I --head") else ""))
    message.add_headers(call, options.all("-H --header"))
    _curl_body(call, message)
    for jar in options.all("-b --cookie"):
        if "=" not in jar:
            call.read(jar)
    if options.has("-n --netrc"):
        call.disk.read(call.disk.home / ".netrc")
    if any(re.search(f"^@|%output|{UNKNOWN}", text) for text in options.all("-w --write-out")):
        call.doubt()
    for address in call.operands + options.all("--url"):
        if not options.has("-g --globoff"):
            address = re.sub(r"(?<!//)\[[^][]*\]|\{[^{}]*\}", UNKNOWN, address)
        if address.startswith(("smtp://", "smtps://")):
            recipients, reason = ", ".join(options.all("--mail-rcpt")), tr("It sends mail.")
            reach_out(call, "message", [host_of(address)], recipients, reason=reason, text=message.body or "")
            continue
        if options.has("-O --remote-name"):
            call.disk.write(call.path(posixpath.basename(address.partition("?")[0])))
        if options.has("-G --get") and message.body is not None:
            _send(call, address + "?&"["?" in address] + message.body, _Message(message.method, message.headers))
        elif address.endswith("/") and (upload := options.last("-T --upload-file")):
            _send(call, address + posixpath.basename(upload), message)
        else:
            _send(call, address, message)


def wget(call: ProgramCall) -> None:
    options = call.options
    message = _Message(options.last("--method"), {"content-type": _FORM})
    message.add_headers(call, options.all("--header"))
    if options.has("--post-data --body-data"):
        message.body = options.last("--post-data --body-data")
    if options.has("--post-file --body-file"):
        message.body, message.headers["content-type"] = call.read(options.last("--post-file --body-file")).guess(), ""
    for address in call.operands:
        _send(call, address, message)
        if options.has("-O --output-document --spider"):
            continue
        name = posixpath.basename(address.partition("?")[0].partition("://")[2].partition("/")[2]) or "index.html"
        path = call.path(posixpath.join(options.last("-P --directory-prefix"), name))
        # It numbers the new file rather than replace one.
        if path and call.disk.view.exists(path) and call.disk.check_place(path):
            call.disk.routine(tr("It saves a download under a new name."), unpredicted=True)
        else:
            call.disk.write(path)


def httpie(call: ProgramCall) -> None:
    words = list(call.operands)
    message = _Message(words.pop(0) if len(words) > 1 and words[0].upper() in _METHODS else "")
    address, *items = words or [UNKNOWN]
    address = re.sub("^:(?=/|$)", "localhost", address)
    address = "localhost" + address if address.startswith(":") else address
    address = f"https://{address}" if call.program in ("https", "xhs") and "://" not in address else address
    fields = []
    for item in items:
        if not (found := _ITEM.fullmatch(item)) or "\\" in found[1] or found[3].startswith("@"):
            call.doubt()
        elif found[2] == "==":
            address += "?&"["?" in address] + f"{found[1]}={found[3]}"
        elif found[2] == ":":
            message.headers[found[1].lower()] = found[3]
        else:
            fields.append((shown(found[1]), shown(call.read(found[3]).guess() if "@" in found[2] else found[3])))
    if fields and call.options.has("-f --form --multipart"):
        message.body, message.headers["content-type"] = urlencode(fields), _FORM
    elif fields:
        message.body = json.dumps(dict(fields), ensure_ascii=False)
    elif not call.options.has("-I --ignore-stdin") and call.stdin.guess():
        message.body = call.stdin.guess()
    _send(call, address, message)


def github_api(call: ProgramCall) -> None:
    fields = tuple(item.partition("=")[::2] for item in call.options.all("-f -F --field --raw-field"))
    method = call.options.last("-X --method").upper() or ("POST" if fields or call.options.has("--input") else "GET")
    endpoint = next(iter(call.operands), "")
    only_queries = all(known(text) and not re.search("mutation|^@", text) for _, text in fields)
    asks = endpoint == "graphql" and fields and only_queries
    hosts = [host_of(host) for host in [call.scope.setting("GH_HOST")] if host] or call.rule.hosts.split()
    if method == "GET" or asks:
        reach_out(call, "fetch", hosts)
    else:
        reason = tr("It sends a {method} request, which can change things there.", method=method)
        comments = re.search("/(comments|reviews)", endpoint)
        reach_out(call, "message" if comments else "publish", hosts, endpoint, reason=reason, fields=fields)
