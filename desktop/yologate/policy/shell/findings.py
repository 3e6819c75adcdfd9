"""What has been learnt about a command so far."""

import hashlib
import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from yologate.policy.shell.partial_text import shown
from yologate.protocol.effects import ANY_HOST, Access, Effect
from yologate.text.formatting import one_line
from yologate.text.translation import tr

PART_WIDTH = 80


def describe(words: list[str]) -> str:
    return " ".join(shlex.quote(word) if " " in word or not word else word for word in words)


@dataclass
class Findings:
    command: str
    # The simple command being looked at.
    part: str = ""
    # Each with the credentials that its tool needs.
    found: dict[Effect, tuple[str, ...]] = field(default_factory=dict)
    # Why the first part that is not understood is not.
    doubted: str = ""
    # The same, for a part that cannot work in the sandbox.
    uncontained_reason: str = ""
    # The fingerprints of the files that hold the code which it would run.
    scripts: dict[Path, str] = field(default_factory=dict)
    named: dict[Path, None] = field(default_factory=dict)
    commands: list[list[str]] = field(default_factory=list)
    # The simple commands that signal some process.
    signalling: set[str] = field(default_factory=set)
    builds: bool = False
    explicit: bool = False

    def add(self, effect: Effect, credentials: tuple[str, ...] = ()) -> None:
        fields = tuple((shown(name), shown(value)) for name, value in effect.fields)
        target, text, reason = shown(effect.target), shown(effect.text), shown(effect.reason)
        self.found[replace(effect, target=target, text=text, reason=reason, fields=fields)] = credentials

    def doubt(self, why: str, uncontained: bool = False) -> None:
        if self.uncontained_reason if uncontained else self.doubted:
            return
        part = one_line(shown(self.part), PART_WIDTH)
        reason = shown(tr("“{part}”: {why}", part=part, why=why) if self.part else why)
        if uncontained:
            self.uncontained_reason = reason
        else:
            self.doubted = reason

    def effects(self) -> list[Effect]:
        effects = [self._opened(effect, credentials) for effect, credentials in self.found.items()]
        if self.doubted or self.uncontained_reason:
            digest = hashlib.blake2b(os.fsencode(repr(sorted(self.scripts.items()))), digest_size=12)
            effects.append(
                Effect(
                    "unknown",
                    self.command.encode(errors="backslashreplace").decode(),
                    f"{self.uncontained_reason} {self.doubted}".strip(),
                    fingerprint=digest.hexdigest() if self.scripts else "",
                    opens=Access(uncontained=bool(self.uncontained_reason)),
                )
            )
        return effects

    @property
    def lacks_access(self) -> bool:
        """Whether a yes to its effects would not be enough for it."""
        return bool(self.doubted) and any(needed or ANY_HOST in it.opens.hosts for it, needed in self.found.items())

    def _opened(self, effect: Effect, credentials: tuple[str, ...]) -> Effect:
        """Code that is not understood gets only the credentials and hosts that a run shows it to need."""
        opens = effect.opens
        if self.doubted:
            return replace(effect, opens=replace(opens, hosts=tuple(host for host in opens.hosts if host != ANY_HOST)))
        shown = tuple(it for it in credentials if effect.kind == "secret" and not it.startswith("$"))
        return replace(effect, opens=opens | Access(read=shown, load=credentials))
