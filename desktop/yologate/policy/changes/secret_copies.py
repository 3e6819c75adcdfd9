"""Detects a secret file's content being copied to a path that is not a secret's."""

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles, entry_at
from yologate.policy.changes.effect_list import EffectList
from yologate.policy.changes.git.committed_versions import CommittedVersions
from yologate.policy.changes.hints import ChangeHints
from yologate.text.translation import tr
from yologate.workspace.encoded_secrets import contents, disguises
from yologate.workspace.git.discovery import is_internal
from yologate.workspace.secret_files import secret_files
from yologate.workspace.secret_values import secret_values
from yologate.workspace.sensitive_paths import is_secret

MAX_SECRET_BYTES = 64 << 10
MAX_VALUES = 64
# Past this, only whole copies are found.
MAX_SEARCHED_BYTES = 32 << 20
# Past these, a credential is looked for only as it is written.
MAX_ENCODED_FILES = 100
MAX_ENCODED_BYTES = 64 << 10
# A shorter value turns up in other files by chance, so it counts only with its name.
SHORTEST_VALUE = 12

_PLAIN_ADDRESS = re.compile(r"\w+://[^@?]*")


def _values(secret: ChangedFile) -> list[bytes]:
    """Its whole content, then each credential in it."""
    data = secret.read().strip() if secret.size <= MAX_SECRET_BYTES else b""
    found = dict.fromkeys(secret_values(data.decode("utf-8-sig", "replace")))
    values = [value.encode() for value in found if len(value) >= SHORTEST_VALUE and not _PLAIN_ADDRESS.fullmatch(value)]
    return [data] * (b"\n" in data) + values[:MAX_VALUES]


def _secrets(effects: EffectList, changed: ChangedFiles, hints: ChangeHints) -> list[ChangedFile]:
    before = effects.changes.before
    paths = [before.resolve(path) for path in hints.named if is_secret(path) or is_secret(before.resolve(path))]
    if hints.by_command:
        paths += secret_files(effects.workspace)
    entries = [entry for path in dict.fromkeys(paths) if (entry := entry_at(before, path))]
    # For a command, those inside folders are listed already.
    old = (entry for entry in changed.old.values() if not hints.by_command or entry.top == entry.path)
    entries += [entry for entry in old if is_secret(Path(entry.path))]
    return [entry for entry in entries if entry.is_file and entry.size and os.access(entry.real, os.R_OK)]


def _unpacked(entry: ChangedFile | None) -> bytes:
    data = bytearray()
    if entry and entry.is_file and entry.size <= MAX_SEARCHED_BYTES:
        for block in contents(Path(entry.real)):
            data += block
            if len(data) > 2 * MAX_SEARCHED_BYTES:
                break
    return bytes(data)


def _found_in(data: bytes, values: Iterable[bytes], encoded: bool) -> set[bytes]:
    # Encoders wrap their lines.
    joined = data.translate(None, b"\r\n") if encoded and len(data) <= MAX_ENCODED_BYTES else b""
    return {it for it in values if it in data or (joined and any(form in joined for form in disguises(it)))}


def _holds(entry: ChangedFile | None, values: Iterable[bytes]) -> set[bytes]:
    return _found_in(_unpacked(entry), values, encoded=True)


def _published(effects: EffectList, secret: ChangedFile, values: Iterable[bytes]) -> set[bytes]:
    """Placeholders that a secret still shares with the template it was copied from."""
    templates = (entry_at(effects.changes.before, secret.path + end) for end in (".example", ".sample", ".template"))
    return {value for template in templates for value in _holds(template, values)}


def report_leaks(
    effects: EffectList,
    changed: ChangedFiles,
    hints: ChangeHints,
    searched: Iterable[ChangedFile],
    committed: CommittedVersions,
) -> None:
    """Every new file is checked for being a whole copy, and those in `searched` for holding a credential."""
    secrets = _secrets(effects, changed, hints) if changed.new else []
    owners: dict[bytes, ChangedFile] = {}
    copies: dict[int, list[ChangedFile]] = {}
    for secret in secrets:
        values = _values(secret)
        published = _published(effects, secret, values)
        owners |= {value: secret for value in values if value not in published}
        if not values or values[0] not in published:
            copies.setdefault(secret.size, []).append(secret)
    leaks = {
        new: secret for new in changed.new.values() for secret in copies.get(new.size, ()) if secret.same_content(new)
    }
    budget = MAX_SEARCHED_BYTES
    for number, new in enumerate(sorted(searched, key=lambda entry: entry.size) if owners else ()):
        if new.size > budget:
            break
        budget -= len(data := _unpacked(new))
        if held := _found_in(data, owners, encoded=number < MAX_ENCODED_FILES):
            effects.confidential.add(new.path)
            if arrived := held - _holds(changed.old.get(new.path), held):
                leaks[new] = owners[min(arrived)]
    checked_out, is_committed = committed.among(new.path for new in leaks), functools.cache(committed.has_content)
    for new, secret in leaks.items():
        if not is_secret(Path(new.path)) and changed.alters(new.path):
            effects.confidential.add(new.path)
            if new.path not in checked_out and not (is_internal(Path(new.path)) and is_committed(secret)):
                reason = tr("It would hold the credentials of {secret}.", secret=effects.show(secret.path))
                effects.add("secret", new.path, reason, source=secret.path)
