"""The credentials in a secret file, where a weaker sign is enough than in other text."""

import re
from collections.abc import Iterator

from yologate.config.credential_search import find_credentials
from yologate.config.credential_values import looks_random, name_kind
from yologate.workspace.encoded_secrets import disguises

# A shorter value, or an ordinary word, would be found in text that has nothing to do with it.
MIN_LENGTH = 8
MIN_WORD_LENGTH = 12

_NAMED = re.compile(
    r"(?P<name>(?:key|token|secret|pass|pwd|auth(?!or)|credential)[\w.-]{0,40})[\"']?[ \t]*[=: ][ \t]*"
    r"(?:\"(?P<double>[^\"\n]+)\"|'(?P<single>[^'\n]+)'|(?P<bare>[^\s\"']*[^\s\"',]))",
    re.IGNORECASE,
)
_SETTING = re.compile(r"[\s\"']*(?:export )?([\w.-]+)[\"']?[ \t]*[=:]")
# AUTH_URL and KEY_FILE say where a credential is, not what it is.
_ABOUT_A_CREDENTIAL = re.compile(r"(url|uri|host|path|file|dir|name|user|type|words|space)$", re.IGNORECASE)
_NO_VALUE = re.compile(r"true|false|yes|no|on|off|none|null|\d{1,3}|change.?me|your.*|x+|[/.~$<{[].*", re.IGNORECASE)
_ADDRESS = re.compile(r"[a-z][a-z\d+]*://.*")
_PLACE = re.compile(r"(?i)(ur[il]s?|endpoint)$")
_HOST = re.compile(r"://[\w.-]+(?![^\s/]*@)")
_LONG_TOKEN = re.compile(r"[A-Za-z0-9+_-]{24,}")
_UUID = re.compile(r"[\da-f-]{36}")
_IN_ADDRESS = re.compile(r"://[^\s:/@]*:([^\s/@]+)@")


def _is_distinctive(value: str) -> bool:
    is_word = value.isalpha() or value.isdigit()
    return len(value) >= (MIN_WORD_LENGTH if is_word else MIN_LENGTH) and not value.startswith(("/", "./", "~/", "$"))


def passwords_in_addresses(text: str) -> Iterator[str]:
    return filter(_is_distinctive, _IN_ADDRESS.findall(text))


def shaped_values(text: str) -> Iterator[str]:
    """Those that have the shape of a credential, and can be told from other text without their names."""
    return filter(_is_distinctive, (text[start:end] for start, end in find_credentials(text)))


def _in_line(line: str) -> Iterator[str]:
    for found in _IN_ADDRESS.finditer(line):
        yield found[1] if _is_distinctive(found[1]) else found[0]
    name = setting[1] if (setting := _SETTING.match(line)) else ""
    # A bare KEY says little in other text, and an address may hold a token, as a webhook's does.
    if name_kind(name) == "none" and name.strip("_").lower() != "key" and not _PLACE.search(name):
        return
    for found in _NAMED.finditer(line):
        value = found["double"] or found["single"] or found["bare"]
        if _ABOUT_A_CREDENTIAL.search(found["name"]) or _ADDRESS.fullmatch(value):
            continue
        if _is_distinctive(value):
            yield value
        elif not _NO_VALUE.fullmatch(value) and re.search("[=:]", found[0]):
            # A weak one is still known when it stands beside its name.
            yield found[0]
    for token in _LONG_TOKEN.findall(_HOST.sub(" ", line).removeprefix(name)):
        if len(re.findall(r"\d+", token)) >= 3 and (looks_random(token) or _UUID.fullmatch(token)):
            yield token


def secret_values(text: str) -> Iterator[str]:
    in_lines = (value for line in text.splitlines() for value in _in_line(line))
    return iter(dict.fromkeys([*in_lines, *shaped_values(text)]))


def recognisable_forms(text: str, values: set[str]) -> Iterator[str]:
    """The values of a file, and the ways in which a program that prints the file may show them."""
    long = {value for value in values if len(value) >= MIN_WORD_LENGTH}
    yield from values
    yield from (form.decode(errors="replace") for value in long for form in disguises(value.encode()))
    # A program that masks or cuts a line still shows the name and the start of the value.
    for found in _NAMED.finditer(text):
        if (value := found["double"] or found["single"] or found["bare"]) in long:
            yield found[0][: found[0].rindex(value) + MIN_WORD_LENGTH]
