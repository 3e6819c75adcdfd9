"""The credentials with which the user's package managers sign in to their registries, read from their settings."""

import base64
import contextlib
import hashlib
import netrc
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

from yologate.config.credential_variables import withheld_variables
from yologate.config.package_registries import SETTINGS_FILES, registry_addresses
from yologate.platform.folders import home_folder
from yologate.platform.processes import child_environment

MAX_FILE_BYTES = 256_000

_USERS_FILES = (*SETTINGS_FILES, ".m2/settings.xml", ".bundle/config")
_ADDRESS = re.compile(r"(https?://)(?:([^/\s\"']*)@)?([^\s\"',|<]+)")
_VARIABLE = re.compile(r"\$\{(?:env\.)?(\w+)(?:\?|:?-[^}]*)?\}")
_SETTING = re.compile(r"""(?m)^[ \t]*["']?([^\s=#;"']+)["']?[ \t]*=[ \t]*["']?(.*?)["']?[ \t]*$""")
_YAML_LINE = re.compile(r"""(?m)^( *)["']?([^\s#"']+?)["']?:(?: +["']?([^\s"']*)["']?)? *$""")

# An address, and the Authorization header for it.
Found = Iterator[tuple[str, str]]


class Login(NamedTuple):
    # With no user name or password.
    url: str
    authorization: str
    # None for a variable.
    file: Path | None

    @property
    def identity(self) -> str:
        """A token that the user renews in their own settings stays the same log-in. A project's may not change."""
        is_users = self.file is None or any(self.file == home_folder() / name for name in _USERS_FILES)
        return str(self.file) if is_users else hashlib.sha256(self.authorization.encode()).hexdigest()[:8]


def _basic(account: str) -> str:
    return f"Basic {base64.b64encode((account if ':' in account else f'{account}:').encode()).decode()}"


def _in_addresses(text: str) -> Found:
    for scheme, account, rest in _ADDRESS.findall(re.sub(r"(?m)^[ \t]*[#;].*", "", text)):
        yield scheme + rest, account and _basic(unquote(account))


def _npm(text: str) -> Found:
    """Its keys name no scheme. Only a registry that is itself set to HTTP gets a token in the clear."""
    settings = dict(_SETTING.findall(text))
    for key, value in settings.items():
        place, _, name = key.rpartition(":")
        scheme = (
            "http:" if f"http://{place[2:].partition('/')[0]}" in re.findall(r"http://[^/\s\"']+", text) else "https:"
        )
        if place.startswith("//") and value:
            if name in ("_authToken", "_auth"):
                yield scheme + place, f"{'Basic' if name == '_auth' else 'Bearer'} {value}"
            elif name == "_password":
                yield scheme + place, _basic(f"{settings.get(f'{place}:username')}:{base64.b64decode(value).decode()}")


def _yarn(text: str) -> Found:
    blocks: dict[tuple[str, ...], dict[str, str]] = {}
    above: list[tuple[int, str]] = []
    for indent, key, value in _YAML_LINE.findall(text):
        above = [it for it in above if it[0] < len(indent)]
        blocks.setdefault(tuple(name for _, name in above), {})[key] = value
        above.append((len(indent), key))
    default = blocks.get((), {}).get("npmRegistryServer", "https://registry.yarnpkg.com")
    for path, block in blocks.items():
        url = path[1] if path[:1] == ("npmRegistries",) and path[1:] else block.get("npmRegistryServer", default)
        url = f"https:{url}" if url.startswith("//") else url
        if token := block.get("npmAuthToken"):
            yield url, f"Bearer {token}"
        elif account := block.get("npmAuthIdent"):
            yield url, _basic(account) if ":" in account else f"Basic {account}"


def _maven(text: str) -> Found:
    elements = list(ElementTree.fromstring(text).iter())
    accounts = {
        it.findtext("{*}id"): f"{it.findtext('{*}username', '')}:{password}"
        for it in elements
        if (password := it.findtext("{*}password"))
    }
    for element in elements:
        if url := element.findtext("{*}url"):
            yield url.strip(), _basic(account) if (account := accounts.get(element.findtext("{*}id"))) else ""


def _bundler(text: str) -> Found:
    for _, key, account in _YAML_LINE.findall(text):
        place = key.removeprefix("BUNDLE_").lower().replace("___", "-").replace("__", ".")
        if "." in place and not place.startswith(("mirror.", "build.", "gem.", "local.")):
            yield place if "://" in place else f"https://{place}", _basic(unquote(account))


def _read(file: Path) -> str:
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.read(MAX_FILE_BYTES)


def _cargo(text: str, environment: Mapping[str, str]) -> Found:
    tokens = {}
    with contextlib.suppress(OSError):
        tokens = tomllib.loads(_read(home_folder() / ".cargo/credentials.toml")).get("registries", {})
    for name, registry in tomllib.loads(text).get("registries", {}).items():
        token = environment.get(f"CARGO_REGISTRIES_{name.upper().replace('-', '_')}_TOKEN")
        yield registry.get("index", "").removeprefix("sparse+"), token or tokens.get(name, registry).get("token", "")


def _from_netrc(url: str) -> str:
    with contextlib.suppress(OSError, ValueError, netrc.NetrcParseError):
        hosts = netrc.netrc(home_folder() / ".netrc").hosts
        if account := hosts.get(re.split("[/:]", url.partition("://")[2])[0]):
            return _basic(f"{account[0]}:{account[2]}")
    return ""


def registry_logins(environment: Mapping[str, str], projects: Sequence[Path]) -> list[Login]:
    """A project's own come first, as they do for its tools."""
    home, variables = home_folder(), child_environment(environment) | withheld_variables(environment)
    readers: dict[str, Callable[[str], Found]] = {
        ".npmrc": _npm,
        ".yarnrc.yml": _yarn,
        "settings.xml": _maven,
        "config": _bundler,
        "config.toml": lambda text: _cargo(text, environment),
    }
    files = [root / name for root in projects for name in (".npmrc", ".yarnrc.yml", ".cargo/config.toml")]
    named = (environment.get(name, "") for name in ("NPM_CONFIG_USERCONFIG", "PIP_CONFIG_FILE", "UV_CONFIG_FILE"))
    files += [home / name for name in (*filter(None, named), *_USERS_FILES)]
    logins = [Login(*it, None) for text in registry_addresses(environment).values() for it in _in_addresses(text)]
    for file in filter(Path.is_file, files):
        # Settings that their own tool could not read give nothing.
        with contextlib.suppress(OSError, ValueError, AttributeError, ElementTree.ParseError):
            text = _VARIABLE.sub(lambda it: variables.get(it[1], ""), _read(file))
            logins += [Login(*it, file) for it in readers.get(file.name, _in_addresses)(text)]
            logins += [Login(*it, file) for it in _in_addresses(text) if it[1]]
    logins = [it._replace(authorization=it.authorization or _from_netrc(it.url)) for it in logins]
    return [it for it in dict.fromkeys(logins) if re.fullmatch("[!-~][ -~]*", it.authorization)]
