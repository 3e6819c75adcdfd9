"""Judges what the model would send out: the addresses that it chooses, and text that may hold a secret."""

import dataclasses
import os
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

from yologate.network.addresses import is_loopback, is_own_port
from yologate.network.destination import DEFAULT_PORTS
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.tool import Action, ToolContext
from yologate.workspace.redaction import Redactor


def holds_secret(context: ToolContext, text: str) -> bool:
    """One of the user's. What only has the shape of one, the model has made up or was given."""
    # Made anew, since an earlier call of the batch may have written the secret's file.
    redactor = dataclasses.replace(Redactor.of(context.workspace, os.environ), exemptions=context.redactor.exemptions)
    return any(map(redactor.holds_stored, (text, unquote(text))))


def host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        # Parsers disagree about these characters, and the host that is judged must be the one that is reached.
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not set(url) & set("\\\t\r\n"):
            return parts.hostname
    except ValueError:
        pass
    raise YologateError(tr("{url} is not an http or https address.", url=url))


def is_own(context: ToolContext, url: str) -> bool:
    """By its usual spellings. Any other is found when it is connected to."""
    host, parts = host_of(url), urlsplit(url)
    return is_own_port(host, parts.port or DEFAULT_PORTS[parts.scheme], context.app.own_ports)


def own_port_refusal(url: str) -> Action:
    return Action.refused(Effect("tamper", url, tr("This is Yologate's own port.")))


def doubt_about(context: ToolContext, url: str) -> str:
    """Why a GET of an address that the model chose needs a yes, or nothing."""
    if not is_loopback(host_of(url)) and holds_secret(context, url):
        return tr("This address holds a secret.")
    return "" if context.fetches.is_plain(url) else tr("This address could carry data out, or is not a public one.")


def trusted_links(asked: str) -> Callable[[str], bool]:
    """Which addresses in the answer count as given by the site.

    The assistant may run a loopback server itself, and any server may echo what it was asked for.
    """
    parts = urlsplit(asked)
    echoed = unquote(parts.path + parts.query + parts.fragment).lower()

    def gives(url: str) -> bool:
        return not is_loopback(parts.hostname or "") and (urlsplit(url).hostname or "") not in echoed

    return gives
