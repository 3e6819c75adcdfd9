"""The `mcpServers` file, in the forms that other programs and servers' instructions give it."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from yologate.features.mcp.commands import MAX_JSON
from yologate.platform.atomic_write import replace_file
from yologate.platform.folders import config_file, config_folder, make_private
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

MAX_SERVERS = 100
MAX_NAME = 100

Scalar = str | bool | int | float

_STRING = r'"(?>(?:\\.|[^"\\\n])*)"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+(?:[}}\]]|\Z))", re.DOTALL)
_ALIASES = {"serverurl": "url", "httpurl": "url", "baseurl": "url", "transport": "type", "environment": "env"}


class ServerEntry(Struct, frozen=True):
    """One server, as written. Fields with which other programs skip their questions are passed over."""

    command: str = ""
    args: tuple[Scalar, ...] = ()
    env: dict[str, Scalar] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, Scalar] = {}
    type: str = ""
    disabled: bool = False
    enabled: bool = True
    # By default it is, unless it is known not to work behind the walls.
    contained: bool | None = None

    @property
    def is_off(self) -> bool:
        return self.disabled or not self.enabled


def servers_file() -> Path:
    return config_file("mcp.json")


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Keeps every position, so that an error names the right line."""
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text)


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for name, value in pairs:
        if table.setdefault(name, value) != value:
            raise ValueError(tr("{name} is there twice.", name=name))
    return table


def parse(text: str) -> dict[str, Any]:
    """Takes comments, a comma after the last item, and a piece that was copied without its outer braces."""
    if len(text) > MAX_JSON:
        raise YologateError(tr("It is not a file of at most 1 MB."))
    plain = _blanked(_LAST_COMMA, _blanked(_COMMENT, text.removeprefix("\ufeff").replace("\xa0", " ")))
    try:
        document: dict[str, Any] = json.loads(
            plain if plain.lstrip().startswith("{") else f"{{{plain}}}", object_pairs_hook=_once_each
        )
        # Half a surrogate pair can be written in JSON, and then cannot be sent or shown.
        msgspec.json.encode(document)
    except (ValueError, RecursionError) as error:
        raise YologateError(tr("It is not valid JSON: {cause}", cause=error)) from None
    return document


def table_of(document: dict[str, Any]) -> dict[str, Any]:
    """The part of a document that maps names to servers."""
    for wanted in ("mcpservers", "servers", "mcp"):
        for key, table in document.items():
            if key.lower().replace("_", "") == wanted and isinstance(table, dict) and not _is_server(table):
                return _checked(table_of(table) if wanted == "mcp" else table)
    if _is_server(document):
        raise YologateError(tr("The server needs a name. Put it inside mcpServers, under that name."))
    return _checked(document)


def _fields(table: dict[str, Any]) -> dict[str, Any]:
    return {_ALIASES.get(key.lower(), key.lower()): value for key, value in table.items() if value is not None}


def _is_server(table: dict[str, Any]) -> bool:
    return any(isinstance(_fields(table).get(key), str) for key in ("command", "url"))


def _checked(table: dict[str, Any]) -> dict[str, Any]:
    if len(table) > MAX_SERVERS:
        raise YologateError(tr("There can be at most {limit} MCP servers.", limit=MAX_SERVERS))
    if not all(0 < len(name) <= MAX_NAME and name.isprintable() for name in table):
        raise YologateError(tr("A server's name is 1 to {limit} printable characters.", limit=MAX_NAME))
    return table


def entry_of(written: object) -> ServerEntry:
    try:
        entry = msgspec.convert(_fields(written) if isinstance(written, dict) else written, ServerEntry, strict=False)
    except msgspec.ValidationError as error:
        raise YologateError(tr("Its settings are malformed: {cause}", cause=error)) from None
    if bool(entry.command.strip()) == bool(entry.url):
        raise YologateError(tr("It needs either a command or a url."))
    return entry


def read_text() -> str:
    try:
        with servers_file().open("rb") as file:
            data = file.read(4 * MAX_JSON + 4)
        return data.decode(json.detect_encoding(data))
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeError) as error:
        raise YologateError(str(error)) from None


def is_same_server(name: str, definitions: Iterable[object]) -> bool:
    """Whether there are any, and each starts the server that has this name in our file."""
    ours = table_of(parse(read_text()))
    if name not in ours or not (theirs := list(definitions)):
        return False
    return len({(entry.command, entry.args, entry.url) for entry in map(entry_of, (ours[name], *theirs))}) == 1


def read_for_change() -> dict[str, Any]:
    text = read_text()
    if _blanked(_COMMENT, text) != text:
        raise YologateError(tr("{path} has comments, which this would lose. Edit it yourself.", path=servers_file()))
    return parse(text) or {"mcpServers": {}}


def write(document: dict[str, Any]) -> None:
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    table_of(parse(text))
    make_private(config_folder())
    replace_file(servers_file().resolve(), text.encode())
