"""Which servers run behind the walls, and which of the programs that they start keep their rights."""

import os
import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from yologate.text.translation import tr

if TYPE_CHECKING:
    from yologate.sandbox.backend import Backend

# Clients of an online service, which are of no use without the user's log-in and run no code of a project's.
OWN_PROGRAMS = ("aws", "az", "doctl", "flyctl", "gcloud", "gh", "glab", "heroku", "kubectl", "op", "stripe")
# These need namespaces or privileges, which the walls deny, or have a daemon do their work, which is not seen.
_LAUNCHERS = ("bwrap", "docker", "firejail", "flatpak", "nerdctl", "podman", "snap", "sudo")
# A browser builds a sandbox of its own, which it cannot do inside another.
_BROWSER_PACKAGE = re.compile(r"playwright|puppeteer|selenium|chrome|chromium|firefox|browser", re.IGNORECASE)
_PACKAGE = re.compile(r"(@[\w.-]+/)?\w[\w.-]*(@[\w.^~-]+|==[\w.]+)?")


@dataclass(frozen=True)
class Containment:
    # The one that runs commands in place.
    backend: Callable[[], Awaitable["Backend"]]
    own_ports: Callable[[], Collection[int]]


def _packages(command: Sequence[str]) -> list[str]:
    """The program's name, and its first argument that is no option or subcommand, unless that is a folder."""
    first = next((it for it in command[1:] if not it.startswith("-") and it not in ("run", "exec", "dlx", "x")), "")
    installed = re.findall(r"/node_modules/((?:@[^/]+/)?[^/]+)", first) if os.path.isfile(first) else []
    return [os.path.basename(command[0]), *([first] if _PACKAGE.fullmatch(first) else installed)]


def why_uncontained(command: Sequence[str], wanted: bool | None, backend: "Backend") -> str:
    """Empty for a server that runs behind the walls. `command` begins with a whole path."""
    if not backend.holds_changes:
        return tr("Only Linux with Landlock can wall a server in.")
    if wanted is not None:
        return "" if wanted else tr("Its settings ask for that.")
    if {os.path.basename(it) for it in (command[0], os.path.realpath(command[0]))}.intersection(_LAUNCHERS):
        return tr("It starts through a container engine or with privileges, which cannot be walled in.")
    if any(map(_BROWSER_PACKAGE.search, _packages(command))):
        return tr("It drives a browser, which cannot start inside the walls.")
    return ""
