"""API keys in the system keyring, one for each endpoint. Every call may wait for the user: use a worker thread."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from yologate.config.key_masking import remember_key
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

_SERVICE = "yologate"
_SECRET_SERVICE = "keyring.backends.SecretService"
# Only the operating system's own stores, since a plug-in that `keyring` would pick may be a plain file.
_BACKENDS = (
    "keyring.backends.macOS.Keyring",
    "keyring.backends.Windows.WinVaultKeyring",
    f"{_SECRET_SERVICE}.Keyring",
    "keyring.backends.kwallet.DBusKeyring",
)


def _system_keyring() -> "KeyringBackend | None":
    from keyring.core import load_keyring

    for name in _BACKENDS:
        # Each backend says in its own way that it cannot work here.
        with contextlib.suppress(Exception):
            return load_keyring(name)
    return None


def _no_keyring() -> str:
    return tr(
        "This computer has no keyring to keep a key in, and Yologate never writes one to a file. Start GNOME Keyring, "
        "KWallet or KeePassXC, or set YOLOGATE_API_KEY together with YOLOGATE_BASE_URL and YOLOGATE_MODEL."
    )


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise YologateError(
            tr(
                "The keyring is locked or cannot be opened ({cause}). Unlock it and try again, "
                "or set YOLOGATE_API_KEY together with YOLOGATE_BASE_URL and YOLOGATE_MODEL.",
                cause=error,
            )
        ) from error


def _may_hold(backend: "KeyringBackend", account: str) -> bool:
    """Asks without unlocking, so that an endpoint with no key never raises the keyring's password prompt."""
    if type(backend).__module__ != _SECRET_SERVICE:
        return True
    import secretstorage

    with contextlib.closing(secretstorage.dbus_init()) as bus:
        return any(secretstorage.search_items(bus, {"service": _SERVICE, "username": account}))


def keyring_problem() -> str:
    """Why no key can be stored here, or empty. A locked keyring is none: it asks for its password when used."""
    return "" if _system_keyring() else _no_keyring()


def load_key(provider: str, endpoint: str) -> str:
    """Empty if none is stored, or there is no keyring."""
    backend, account = _system_keyring(), f"{provider} {endpoint}"
    with _explained():
        if backend is None or not _may_hold(backend, account):
            return ""
        return remember_key(backend.get_password(_SERVICE, account) or "")


def store_key(provider: str, endpoint: str, key: str) -> None:
    if (backend := _system_keyring()) is None:
        raise YologateError(_no_keyring())
    with _explained():
        backend.set_password(_SERVICE, f"{provider} {endpoint}", remember_key(key))


def forget_key(provider: str, endpoint: str) -> None:
    if (backend := _system_keyring()) and load_key(provider, endpoint):
        with _explained():
            backend.delete_password(_SERVICE, f"{provider} {endpoint}")
