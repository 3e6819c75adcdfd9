"""Detects new git settings and attributes that run a program, or send a push somewhere else."""

import os
import re
from pathlib import Path

from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles
from yologate.policy.changes.effect_list import EffectList
from yologate.policy.changes.git.committed_versions import CommittedVersions
from yologate.text.translation import tr
from yologate.workspace.git.config import parse_config
from yologate.workspace.git.discovery import find_repository

# Matched against "key=value", with the key in lower case.
_RUNS_OR_REDIRECTS = re.compile(
    r"""
      core\.(hookspath|sshcommand|editor|askpass|gitproxy|alternaterefscommand|attributesfile)=
    | (core\.(fsmonitor|pager)|pager\..+?)=(?!(true|false|cat|less|)$)
    | core\.worktree=(?!\.\./)
    | alias\..+?=\s*[!-]
    | alias\..+?=.*(\bpush\b|--exec\b|\s-x\b|\brun\b|\bforeach\b|-pack\b|\bconfig\b|tool\b)
    | (include|includeif|credential|hook|sendemail|browser|man|instaweb|imap|url)\.
    | filter\.(?!lfs\.\w+=git-lfs\ [\w-]+(\ --skip)?(\ --\ %f)?$).+\.(clean|smudge|process)=
    | (diff|merge|difftool|mergetool|gpg|trailer|tar|guitool)\.(.+\.)?
      (external|textconv|driver|cmd|command|path|program|defaultkeycommand)=
    | (sequence\.editor|interactive\.difffilter|init\.templatedir|web\.browser|uploadpack\.packobjectshook)=
    | remote\.(pushdefault|.+\.(pushurl|push|mirror|receivepack|uploadpack|vcs|proxy))=
    | branch\..+\.pushremote=
    | branch\..+\.remote=.*[:/]
    | (remote|submodule)\..+\.url=(ext|fd)::
    | submodule\..+\.update=!
    | http\.(.+\.)?(proxy|sslverify|sslcainfo|sslcapath|curloptresolve)=
    | protocol\.(ext\.)?allow=(?!never$)
    | lfs\.(url|pushurl|standalonetransferagent|customtransfer\..+|extension\..+)=
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_REMOTE_URL = re.compile(r"remote\..+\.url")
_CONFIG = re.compile(r"/\.git/(?:(?:modules|worktrees)/.+/)?config(?:\.worktree)?$", re.IGNORECASE)
_ATTRIBUTES = re.compile(r"/(?:\.gitattributes|\.git/(?:modules/.+/)?info/attributes)$", re.IGNORECASE)
_GITDIR_LINK = re.compile(r"/\.git(?:/(?:(?:modules|worktrees)/.+/)?commondir)?$", re.IGNORECASE)
_DRIVER = re.compile(rb"(?m)(?<=[ \t])(filter|diff|merge)=(\S+)")
_NAMES = frozenset({"config", "config.worktree", ".gitattributes", "attributes", ".git", "commondir"})


def report_settings(effects: EffectList, changed: ChangedFiles, committed: CommittedVersions) -> None:
    for path, new in changed.new.items():
        if path.rpartition(os.sep)[2].lower() not in _NAMES or not changed.alters(path):
            continue
        name, old = Path(path).as_posix(), changed.old.get(path)
        if _CONFIG.search(name):
            found = [] if not old and _only_moves(new, changed) else _new_settings(old, new)
        elif _ATTRIBUTES.search(name):
            found = _new_drivers(effects, old, new)
        elif _GITDIR_LINK.search(name):
            found = _new_gitdir_target(effects, new)
        else:
            continue
        if found and not committed.among([path]):
            reason = tr("It makes git run a program or push somewhere else: {names}.", names=", ".join(sorted(found)))
            effects.add("system", path, reason)


def _only_moves(config: ChangedFile, changed: ChangedFiles) -> bool:
    """A repository that is moved keeps the settings that it had."""
    namesakes = (entry for path, entry in changed.old.items() if path.endswith(config.name))
    return any(_CONFIG.search(Path(entry.path).as_posix()) and entry.same_content(config) for entry in namesakes)


def _new_settings(old: ChangedFile | None, new: ChangedFile) -> list[str]:
    if not new.is_file:
        return [new.name]
    before = set(parse_config(old.read(), strict=True)) if old and old.is_file else set()
    known = {key for key, _ in before}
    return [
        # An address in a key can hold a password.
        re.sub(r"//[^/]*@", "//", key)
        for key, value in set(parse_config(new.read(), strict=True)) - before
        if _RUNS_OR_REDIRECTS.match(f"{key}={value}") or (key in known and _REMOTE_URL.fullmatch(key))
    ]


def _new_drivers(effects: EffectList, old: ChangedFile | None, new: ChangedFile) -> list[str]:
    """A filter always names a program. A diff or merge driver does if the repository's settings define it."""
    if not old and new.top != new.path:
        # It comes with a whole new folder, such as a clone, and applies to nothing that was here.
        return []
    repository = find_repository(effects.changes.after, Path(new.path).parent)
    config = effects.changes.after.read(repository[1] / "config") if repository else b""
    known = set(old.read().splitlines()) if old else set()
    lines = [line for line in new.read().splitlines() if line not in known and not line.startswith(b"#")]
    return [
        (kind + b"=" + driver).decode(errors="replace")
        for kind, driver in set(_DRIVER.findall(b"\n".join(lines)))
        if driver != b"lfs" and (kind == b"filter" or b'[%s "%s"]' % (kind, driver) in config)
    ]


def _new_gitdir_target(effects: EffectList, new: ChangedFile) -> list[str]:
    """Pointing git at an ordinary folder would make that folder's settings and hooks count."""
    text = os.fsdecode(new.read()).removeprefix("gitdir:").strip()
    target = effects.changes.after.resolve(Path(new.path).parent / text)
    return [] if not text or ".git" in target.parts else [new.name]
