"""The browser's own profile: the cookies and storage of the sites that the user has signed in to.

Each conversation gets a copy. Every call may wait for the keyring, so use a worker thread.
"""

import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from yologate.config.api_keys import keyring_problem, load_key, store_key
from yologate.platform.atomic_write import replace_file
from yologate.platform.folders import data_folder, make_private
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

# Playwright's storage state: "cookies" and "origins".
State = dict[str, list[dict[str, Any]]]

_ACCOUNT = ("browser", "profile")
_writing = threading.Lock()


class _Stored(Struct):
    version: int = 1
    # Readable without the key, so that the settings can list them.
    sites: list[str] = []
    # The state as JSON: sealed with a key in the keyring, or plain on a computer that has none.
    sealed: str = ""
    plain: str = "{}"


def browser_folder() -> Path:
    return make_private(make_private(data_folder()) / "browser")


def _file() -> Path:
    return data_folder() / "browser" / "profile.json"


def _unreadable() -> YologateError:
    return YologateError(tr("The browser's profile cannot be read. Sign out of all sites in the settings to renew it."))


def _read() -> _Stored:
    try:
        stored = msgspec.json.decode(_file().read_bytes(), type=_Stored)
    except FileNotFoundError:
        return _Stored()
    except msgspec.MsgspecError as error:
        raise _unreadable() from error
    if stored.version != 1:
        raise _unreadable()
    return stored


def signed_in_sites() -> list[str]:
    return _read().sites


def load_profile() -> State:
    from cryptography.fernet import Fernet, InvalidToken

    stored = _read()
    try:
        text = Fernet(load_key(*_ACCOUNT)).decrypt(stored.sealed) if stored.sealed else stored.plain
        return {"cookies": [], "origins": []} | msgspec.json.decode(text, type=State)
    except (InvalidToken, ValueError, msgspec.MsgspecError) as error:
        raise _unreadable() from error


def _write(state: State) -> None:
    from cryptography.fernet import Fernet

    text, stored = msgspec.json.encode(state), _Stored(sites=sorted({_site(it) for it in _entries(state).values()}))
    if keyring_problem():
        stored.plain = text.decode()
    else:
        if not (key := load_key(*_ACCOUNT)):
            store_key(*_ACCOUNT, key := Fernet.generate_key().decode())
        stored.sealed = Fernet(key).encrypt(text).decode()
    replace_file(browser_folder() / _file().name, msgspec.json.encode(stored))


def _site(entry: dict[str, Any]) -> str:
    return str(urlsplit(entry["origin"]).hostname if "origin" in entry else entry["domain"].lstrip("."))


def _entries(state: State) -> dict[tuple[object, ...], dict[str, Any]]:
    return {
        tuple(entry.get(name) for name in ("origin", "domain", "path", "name", "partitionKey")): entry
        for entry in (*state["cookies"], *state["origins"])
    }


def keep_changes(before: State, after: State, hosts: Collection[str] | None) -> None:
    """Only what changed in one copy, so that another's newer token is not put back to an older one.

    A site that the profile lacks is added if it serves one of `hosts`. With None, any site is.
    """

    def is_wanted(site: str) -> bool:
        return hosts is None or any(f".{host}".endswith(f".{site}") for host in hosts)

    with _writing:
        stored, old, new = _entries(load_profile()), _entries(before), _entries(after)
        sites = set(map(_site, stored.values()))
        kept = {key: entry for key, entry in stored.items() if key in new or key not in old} | {
            key: entry
            for key, entry in new.items()
            if (entry != old.get(key) if _site(entry) in sites else is_wanted(_site(entry)))
        }
        if kept != stored:
            cookies = [entry for entry in kept.values() if "origin" not in entry]
            _write({"cookies": cookies, "origins": [entry for entry in kept.values() if "origin" in entry]})


def forget_profile() -> None:
    with _writing:
        _file().unlink(missing_ok=True)
