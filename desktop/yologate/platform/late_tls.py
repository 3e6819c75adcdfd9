"""Keeps OpenSSL out of an idle tray. Asyncio would load it at once: 4 MB that only a secure connection needs."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Latecomer:
    """Takes part in the first import of `ssl`, and then gives it to the modules that went without."""

    def __init__(self, real: ModuleSpec) -> None:
        self._real = real

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, origin=self._real.origin) if name == "ssl" else None  # type: ignore[arg-type]

    def create_module(self, _: ModuleSpec) -> ModuleType:
        return importlib.util.module_from_spec(self._real)

    def exec_module(self, ssl: ModuleType) -> None:
        assert self._real.loader
        self._real.loader.exec_module(ssl)
        for name in ("asyncio.base_events", "asyncio.selector_events"):
            vars(sys.modules[name])["ssl"] = ssl
        # This one also derives a constant from it.
        importlib.reload(sys.modules["asyncio.sslproto"])


def import_asyncio_without_tls() -> None:
    """As on a Python built without it, until anything imports `ssl`. Call it before there is a second thread."""
    if sys.modules.keys() & {"ssl", "asyncio"} or not (real := importlib.util.find_spec("ssl")):
        return
    sys.modules["ssl"] = None  # type: ignore[assignment]
    try:
        import asyncio  # noqa: F401
    finally:
        del sys.modules["ssl"]
    sys.meta_path.insert(0, _Latecomer(real))
