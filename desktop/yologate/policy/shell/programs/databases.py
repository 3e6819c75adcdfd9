"""Database clients."""

import os
import posixpath
import re
from pathlib import Path
from typing import Literal

from yologate.network.addresses import is_loopback
from yologate.network.destination import Destination
from yologate.network.local_services import port_permission, socket_permission
from yologate.policy.shell.external_effects import host_of, named_hosts, reach_out
from yologate.policy.shell.partial_text import UNKNOWN, known
from yologate.policy.shell.program_call import ProgramCall
from yologate.protocol.effects import ANY_HOST, Effect, Permission
from yologate.text.translation import tr

MAX_SQL = 20_000

_SqlEffect = Literal["read", "edit", "unknown", "overwrite", "delete"]
_WORST_FIRST: tuple[_SqlEffect, ...] = ("delete", "overwrite", "unknown", "edit", "read")

_NOT_CODE = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^]]{0,200}\]|--[^\n]*|/\*.*?(?:\*/|$)""", re.DOTALL)
_REACHES_OUT = re.compile(
    r"writefile|readfile|load_extension|\bedit\b|fsdir|zipfile|fts3_tok|sqlite_dbpage|\\|\[[^]]{200}", re.I
)
_STATEMENTS: list[tuple[_SqlEffect, re.Pattern[str]]] = [
    (does, re.compile(pattern, re.IGNORECASE | re.DOTALL))
    for does, pattern in zip(
        _WORST_FIRST,
        (
            r"delete\b.*|truncate\b.*|drop\s+(table|database|schema)\b(?!\s+if\b).*|alter\s+table\b.*\bdrop\b.*",
            r"update\b(?!.*\bwhere\b).*",
            r".*\b(replace(?!\s*\()|update|delete|into\s+(out|dump)file|trigger|virtual)\b.*",
            r"insert\s+(or\s+ignore\s+)?into\b.*|create\s+(unique\s+)?(table|index|view)\b.*|alter\s+table\b.*"
            r"|analyze|vacuum",
            r"|begin|commit|(select|values|explain|show|describe|with)\b(?!.*\b(insert|into|create|drop)\b).*"
            r"|pragma\s+(\w+_(x?info|list|check)(\s*\([\w ]*\))?|user_version|page_count|page_size|journal_mode)",
        ),
        strict=True,
    )
]
_TABLE = re.compile(r"(create|drop|delete|update)\s+(?:temp\s+)?(?:table\s+|from\s+)?(?!if\b|x\b)(\w+)", re.I)
_WIDENED = re.compile(r"alter\s+table\s+(\w+)\s+add\b", re.I)
_LOOKING_COMMAND = re.compile(
    r"\.(tables|schema|fullschema|indexes|indices|databases|dump|headers?|mode|width|separator|nullvalue|timer|quit|exit)"
    r"( [\w %,-]*)?|\\(d\w{0,2}|l|x)\+?( [\w.*]+)?"
)
_REDIS_READS = re.compile(
    r"get|mget|keys|scan|exists|ttl|type|info|ping|dbsize|hget|hgetall|hkeys|lrange|llen|smembers|scard|zrange|strlen",
    re.IGNORECASE,
)


def _what_it_does(texts: list[str]) -> set[_SqlEffect]:
    found: set[_SqlEffect] = set()
    made: set[str] = set()
    widened: set[str] = set()
    for text in texts:
        code = "\n".join(line for line in text.split("\n") if not _LOOKING_COMMAND.fullmatch(line.strip()))
        # A client's own command is one to a line, whatever quotes are open.
        has_own_command = re.search(r"(?im)^[ \t]*([.#]|go\b|/(?!\*))", code)
        if not known(text) or _REACHES_OUT.search(code) or has_own_command or len(code) > MAX_SQL:
            found.add("unknown")
        # Rows that are rolled back, or first copied as when a table is rebuilt, may not be lost.
        if re.search(r"(?i);\s*rollback\b|\brename\s+to\b", code):
            found.add("unknown")
            continue
        for statement in _NOT_CODE.sub(lambda part: " " if part[0][0] in "-/" else " x ", code[:MAX_SQL]).split(";"):
            widened.update(name.lower() for name in _WIDENED.findall(statement))
            # What the same text has made may be emptied or dropped at will, and a new column may be filled.
            if table := _TABLE.match(statement.strip()):
                if table[1].lower() == "create":
                    made.add(table[2].lower())
                elif table[2].lower() in (made | widened if table[1].lower() == "update" else made):
                    found.add("unknown")
                    continue
            fitting = (does for does, pattern in _STATEMENTS if pattern.fullmatch(statement.strip()))
            found.add(next(fitting, "unknown"))
    return found


def _loss_reason(does: _SqlEffect) -> str:
    return tr("It removes tables or rows.") if does == "delete" else tr("It changes every row of a table.")


def sqlite(call: ProgramCall) -> None:
    name, *texts = call.operands or [":memory:"]
    texts = call.options.all("-cmd") + (texts or [call.stdin.text()])
    found, disk = _what_it_does(texts), call.disk
    path = None if name == ":memory:" else call.path(UNKNOWN if name.startswith("file:") else name)
    if "unknown" in found:
        call.findings.doubt(tr("What its statements would do cannot be told."))
    if name == ":memory:":
        return
    disk.read(path)
    if path and not disk.view.exists(path):
        disk.write(path)
    elif found - {"read", "unknown"}:
        disk.edit(path, tr("It changes the database."))
    for does in ("delete", "overwrite"):
        if does in found and path and disk.prediction.origin(path) and not disk.is_temporary(path):
            target, fingerprint = disk.workspace.show(path), disk.prediction.before.fingerprint(path)
            undoable, text = disk.is_judged(path), "\n".join(texts)
            loss = Effect(does, target, _loss_reason(does), text=text, undoable=undoable, fingerprint=fingerprint)
            call.findings.add(loss)


def _address(call: ProgramCall) -> tuple[str, list[str], Permission | None]:
    """The server's host and port. For one on this computer also its sockets, and the permission for it."""
    addresses = [word for word in call.operands + call.options.all("-d --dbname -u") if "://" in word]
    given = call.options.last(call.rule.host_from) or call.scope.setting(call.rule.host_from.rpartition("$")[2]) or ""
    if UNKNOWN in "".join([*call.operands[:1], *addresses]):
        return ANY_HOST, [], None
    named = [host for host in (*map(host_of, addresses), *named_hosts(call)) if host != ANY_HOST or given[:1] != "/"]
    *sources, usual = call.rule.port.split()
    ports = (call.scope.setting(it[1:]) if it[0] == "$" else call.options.last(it) for it in sources)
    try:
        server = Destination.parse(next(iter(named), "localhost"), int(next(filter(None, ports), usual)))
    except ValueError:
        return ANY_HOST, [], None
    if not is_loopback(server.host):
        return named[0] if ":" in named[0] or server.port == int(usual) else str(server), [], None
    places = [it.format(port=server.port) for it in call.rule.sockets.split()]
    if folder := (given if given.startswith("/") else ""):
        places = [f"{folder}/{posixpath.basename(it)}" for it in places[:1]]
    places = call.options.all("-S --socket" if "-P" in call.rule.valued_names else "-s") or places
    sockets = (
        [] if named and call.program != "mysql" else [os.path.realpath(it) for it in places if Path(it).is_socket()]
    )
    return str(server), sockets[:1], socket_permission(sockets[0]) if sockets else port_permission(server)


def _server(call: ProgramCall, found: set[_SqlEffect], text: str) -> None:
    host, sockets, service = _address(call)
    does = next(does for does in _WORST_FIRST if does in found)
    if does == "read":
        reason = tr("It reads from a database server.")
        reach_out(call, "fetch", [host], reason=reason, text=text, sockets=sockets, permission=service)
    elif does == "delete" or does == "overwrite":
        reach_out(call, does, [host], reason=_loss_reason(does) if text else "", text=text, sockets=sockets)
    else:
        reach_out(call, "publish", [host], text=text, sockets=sockets, permission=service)
    if re.search(r"\\[!io]|\\copy|\bsystem\b", text):
        call.findings.doubt(tr("What its statements would do cannot be told."))


def sql_server(call: ProgramCall) -> None:
    texts = call.options.all(call.rule.text_from)
    texts += [call.read(name).guess() for name in call.options.all(call.rule.reads)]
    texts = texts or ([""] if call.options.has("-l --list") or call.rule.does == "fetch" else [call.stdin.guess()])
    _server(call, _what_it_does(texts), "\n".join(texts))


def administer(call: ProgramCall) -> None:
    """A client whose name says what it does, such as createdb."""
    _server(call, {"delete" if call.rule.does == "delete" or call.options.has("-c --clean") else "edit"}, "")


def redis(call: ProgramCall) -> None:
    word = next(iter(call.operands), "")
    removes = word.lower() in ("del", "unlink", "flushall", "flushdb", "hdel")
    does: _SqlEffect = "delete" if removes else "read" if _REDIS_READS.fullmatch(word) else "edit"
    _server(call, {does}, " ".join(call.operands))
