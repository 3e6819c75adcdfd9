"""What an action does. The policy judges these, never a tool's name. A read has none."""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct

# Most telling first.
BoundaryKind = Literal["delete", "overwrite", "message", "form", "publish", "secret", "system"]
# `run` is a command whose changes, not yet seen, are expected to be routine; `use` is a trusted outside tool.
RoutineKind = Literal["create", "edit", "move", "run", "use"]
# These ask in both modes, most telling first: a command that is neither understood nor contained,
# an outside tool that may do anything, operating another application, a fetch that could carry data out,
# what the user's rules want asked, and a change that the undo store has no room for.
DoubtKind = Literal["unknown", "tool", "control", "fetch", "rule", "no_undo"]
# These never run: a change to Yologate itself, and what the user's rules forbid.
RefusedKind = Literal["tamper", "forbidden"]
Kind = BoundaryKind | RoutineKind | DoubtKind | RefusedKind

BOUNDARY_KINDS: tuple[BoundaryKind, ...] = get_args(BoundaryKind)
ROUTINE_KINDS: tuple[RoutineKind, ...] = get_args(RoutineKind)
REFUSED_KINDS: tuple[RefusedKind, ...] = get_args(RefusedKind)

ANY_HOST = "*"


class Permission(Struct, frozen=True, omit_defaults=True):
    """A yes that the user can give for a project from now on. It holds only in yolo."""

    kind: Literal["scratch", "service", "secret"]
    # A service's "127.0.0.1:port" or the path of its socket; the path of a secret file.
    target: str = ""


SCRATCH = Permission("scratch")


class Access(Struct, frozen=True, omit_defaults=True):
    """Exceptions to the sandbox, for one run of a command."""

    # "METHOD url", each let through once.
    requests: tuple[str, ...] = ()
    # "host", "host:port" or ANY_HOST, open to any traffic.
    hosts: tuple[str, ...] = ()
    # Absolute paths of secrets that may be read and shown, and of sockets that may be reached.
    read: tuple[str, ...] = ()
    # Absolute paths outside the workspace that may be written, with what is below them.
    write: tuple[str, ...] = ()
    # No sandbox at all, for what cannot work inside one, such as sudo.
    uncontained: bool = False
    # Secrets that programs get and the model does not: absolute paths, and "$NAME" for a variable.
    load: tuple[str, ...] = ()

    @property
    def paths(self) -> tuple[str, ...]:
        """The secrets and sockets that the command gets as they really are."""
        return (*self.read, *(name for name in self.load if not name.startswith("$")))

    def __or__(self, other: "Access") -> "Access":
        return Access(
            self.requests + other.requests,
            self.hosts + other.hosts,
            self.read + other.read,
            self.write + other.write,
            self.uncontained or other.uncontained,
            self.load + other.load,
        )


class Effect(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    # A path as `Workspace.show` writes it (a folder ends in "/"), a URL, a host, a recipient or a command.
    target: str = ""
    # Why this counts as its kind, as a sentence for the user.
    reason: str = ""
    # Where a moved file comes from.
    source: str = ""
    # A unified diff. Never of a secret.
    diff: str = ""
    # A message's text or a request's body.
    text: str = ""
    fields: tuple[tuple[str, str], ...] = ()
    # Every file that would be lost, and their bytes together.
    files: tuple[str, ...] = ()
    size: int = 0
    undoable: bool = False
    # `View.fingerprint` of the target. A yes holds only while it stays the same.
    fingerprint: str = ""
    # What a yes opens.
    opens: Access = Access()
    # Yologate's own words for it, where those of its kind would mislead.
    headline: str = ""
    # A PNG of what would be operated.
    picture: bytes = b""
    # Where it is outside the workspace: the folder that the conversation could work in too.
    folder: str = ""
    # The standing permission that would cover it.
    permission: Permission | None = None


def permissions_of(effects: Iterable[Effect]) -> list[Permission]:
    return list(dict.fromkeys(effect.permission for effect in effects if effect.permission))


def boundary_kinds(effects: Iterable[Effect]) -> list[BoundaryKind]:
    """The boundary kinds among these effects, most telling first."""
    present = {effect.kind for effect in effects}
    return [kind for kind in BOUNDARY_KINDS if kind in present]
