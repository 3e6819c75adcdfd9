"""Fills in a server's `${VARIABLES}`, and knows which of its values are secrets."""

import contextlib
import hashlib
import itertools
import json
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from urllib.parse import quote

import msgspec

from yologate.config.api_keys import forget_key, keyring_problem, load_key, store_key
from yologate.features.mcp.config import Scalar, ServerEntry, entry_of, servers_file
from yologate.protocol.errors import YologateError
from yologate.text.plain_data import changed_texts
from yologate.text.translation import tr
from yologate.workspace.redaction import Redactor
from yologate.workspace.secret_values import secret_values

_KEYRING = "mcp"
_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>[^${}]{1,200}?)(?::-(?P<default>[^{}]{0,4096}))?\}")
_SECRET_NAME = re.compile(r"key|token|secret|pass|pwd|auth(?!or)|authoriz|credential|cookie|(\b|_)pat\b", re.IGNORECASE)
_NO_SECRET = re.compile(r".{0,3}|true|false|none|.*\$\{.*", re.IGNORECASE)
# KEY_FILE and AUTH_URL say where a secret is, not what it is.
_PLACE_NAME = re.compile(r"(file|path|dir|url|uri|endpoint|host|type|mode|method)$", re.IGNORECASE)
_LOOKS_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[^\s/@.]{12,}")
_SCHEME = re.compile(r"^(bearer|basic|token)\s+", re.IGNORECASE)


def _text(value: Scalar) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _variables(entry: ServerEntry) -> dict[str, str]:
    names = (found["name"] for found in _VARIABLE.finditer(json.dumps(msgspec.to_builtins(entry))))
    return {name: os.environ[name] for name in names if name in os.environ}


def _value_of(variable: re.Match[str]) -> str:
    name = variable["name"]
    if name.startswith("keyring:"):
        if value := load_key(_KEYRING, name.removeprefix("keyring:")):
            return value
        raise YologateError(tr("Its secret is not in the keyring. Remove the server and add it again."))
    if variable["default"] is not None:
        return os.environ.get(name) or variable["default"]
    if name not in os.environ:
        raise YologateError(tr("It uses the variable {name}, which was not set when Yologate started.", name=name))
    return os.environ[name]


def filled_in(entry: ServerEntry) -> tuple[ServerEntry, Redactor]:
    """With every value as text, and what hides its secrets. It may wait for the keyring."""
    kept: list[str] = []

    def fill(variable: re.Match[str]) -> str:
        value = _value_of(variable)
        kept.extend(_named_secrets(variable["name"], value))
        return value

    written = msgspec.to_builtins(entry) | {
        "args": [_text(word) for word in entry.args],
        "env": {name: _text(value) for name, value in entry.env.items()},
        "headers": {name: _text(value).strip() for name, value in entry.headers.items()},
    }
    filled = entry_of(changed_texts(written, lambda text: _VARIABLE.sub(fill, text)))
    return filled, _hiding({*kept, *_secrets(filled)})


def _hiding(values: set[str]) -> Redactor:
    forms = (form for it in values for form in (it, quote(it, safe=""), json.dumps(it)[1:-1], repr(it)[1:-1]))
    return Redactor({form: [] for form in forms})


def _names_a_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _PLACE_NAME.search(name)


def _named_secrets(name: str, value: str) -> Iterator[str]:
    value = _SCHEME.sub("", value.strip())
    is_path = os.path.isabs(value) and os.path.exists(value)
    if not _NO_SECRET.fullmatch(value) and not is_path and (_names_a_secret(name) or _LOOKS_RANDOM.fullmatch(value)):
        yield value
        # Each cookie of several.
        yield from re.findall(r"=([^\s;=]{8,})", value)


def _secrets(entry: ServerEntry) -> set[str]:
    words = [_text(word) for word in entry.args]
    options = [word.partition("=")[::2] for word in words if re.match(r"[\w-]+=", word)]
    options += [pair for pair in itertools.pairwise(words) if re.fullmatch(r"--[\w-]+", pair[0])]
    options += re.findall(r"[?&]([^=&?]+)=([^&#]+)", entry.url)
    named = [(name, _text(value)) for name, value in (*entry.env.items(), *entry.headers.items())]
    named += [(name, value) for name, value in options if _SECRET_NAME.search(name) and not value.startswith("-")]
    found = {secret for name, value in named for secret in _named_secrets(name, value)}
    for text in (entry.command, entry.url, *words, *(value for _, value in named)):
        if not text.startswith(("/", "~")):
            found.update(re.findall(r"(?i)\bbearer\s+([\w.~+/=-]{8,})", text))
            found.update(secret_values(_VARIABLE.sub(" $ ", text).replace("&", " ")))
    return {it for it in found if "$" not in it.split()}


def where(entry: ServerEntry) -> str:
    """Its command or address, fit to show."""
    return _hiding(_secrets(entry)).redact(entry.url or " ".join([entry.command, *map(_text, entry.args)]))


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()


def configuration_digest(entry: ServerEntry) -> str:
    """A token that is renewed in a variable leaves it the same server; an address that changes there does not."""
    variables = {name: ascii(value) for name, value in _variables(entry).items() if not _names_a_secret(name)}
    walls = [] if entry.contained is None else [entry.contained]
    return digest(entry.command, entry.args, entry.env, entry.cwd, entry.url, entry.headers, variables, *walls)


def keyring_names(written: object) -> set[str]:
    """Of the secrets that it refers to."""
    names = (found["name"] for found in _VARIABLE.finditer(json.dumps(written)))
    return {name.removeprefix("keyring:") for name in names if name.startswith("keyring:")}


def forget_secrets(names: Iterable[str]) -> None:
    """It may wait for the keyring. One that stays locked keeps them."""
    with contextlib.suppress(YologateError):
        for name in names:
            forget_key(_KEYRING, name)


def with_secrets_in_keyring(written: object) -> object:
    """For a pasted server, since Yologate writes no secret to a file. It may wait for the keyring."""
    found = sorted(_secrets(entry_of(written)), key=len, reverse=True)
    if not found:
        return written
    if keyring_problem():
        raise YologateError(
            tr(
                "It holds a secret, and this computer has no keyring to keep that in. "
                "Put {example} in its place and set that variable, or write the server into {path} yourself.",
                example="${MY_TOKEN}",
                path=servers_file(),
            )
        )

    def keep(secret: re.Match[str]) -> str:
        store_key(_KEYRING, name := secrets.token_hex(6), secret[0])
        return f"${{keyring:{name}}}"

    pattern = re.compile("|".join(map(re.escape, found)))
    return changed_texts(written, lambda text: pattern.sub(keep, text))
