"""Which fetches are plain: those that cannot carry data out, or that go where the user sent them."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urldefrag, urlsplit

from yologate.config.package_registries import registry_hosts
from yologate.network.addresses import is_loopback, looks_public
from yologate.workspace.git.discovery import remote_urls

MAX_SHORT_URL = 120
# Room for a name or a commit's hash, but not for a key or a file.
MAX_WORD = 40
MAX_REMEMBERED = 2000

_URL = re.compile(r"https?://[^\s<>\"'`\\，。；）」]+")
_REMOTE = re.compile(r"(https?://)(?:[^/@]*@)?([\w.:/~%-]+)")


def _normal(url: str) -> str:
    """A page in the browser can read what follows the #, so a long one is part of the address."""
    address, fragment = urldefrag(url)
    return url if len(fragment) > MAX_WORD else address.rstrip("/")


def urls_in(text: str) -> Iterator[str]:
    """As `FetchRules.was_given` is asked about them: with and without the punctuation that may only follow."""
    for _, found in zip(range(MAX_REMEMBERED), _URL.finditer(text), strict=False):
        url = found[0].replace("&amp;", "&")
        try:
            forms = url, url.rstrip(".,;:!?"), url.rstrip(".,;:!?)]*"), url.partition("#")[0]
            yield from set(map(_normal, forms))
        except ValueError:
            continue


def project_remotes(root: Path) -> list[str]:
    """The HTTP remotes of the repository at `root`, without any password."""
    return [_normal(found[1] + found[2]) for address in remote_urls(root) if (found := _REMOTE.fullmatch(address))]


@dataclass(frozen=True)
class FetchRules:
    was_given: Callable[[str], bool]
    is_host_allowed: Callable[[str], bool]
    remotes: Sequence[str]
    environment: Mapping[str, str]

    @functools.cached_property
    def _registries(self) -> set[str]:
        return registry_hosts(self.environment)

    def is_given(self, url: str) -> bool:
        host = urlsplit(url).hostname or ""
        return (
            self.is_host_allowed(host)
            or self.was_given(_normal(url))
            or host in self._registries
            or any(f"{url}/".startswith(f"{remote}/") and ".." not in url for remote in self.remotes)
        )

    def is_plain(self, url: str) -> bool:
        try:
            parts = urlsplit(url)
            host = parts.hostname or ""
            if is_loopback(host) or self.is_given(url):
                return True
        except ValueError:
            return False
        # git's own question to a server, which a clone of a public repository starts with.
        path = parts.path.removesuffix("/info/refs") if parts.query == "service=git-upload-pack" else None
        return (
            looks_public(host)
            and (path is not None or not parts.query)
            and not parts.username
            and len(parts.fragment) <= MAX_WORD
            and len(host) + len(path or parts.path) <= MAX_SHORT_URL
            and all(len(word) <= MAX_WORD for word in re.split(r"[/._-]", host + parts.path))
        )
