"""Settings that tools need and that may hold a token, such as ~/.npmrc. A command gets them with the token blanked."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from yologate.sandbox.backend import CommandJob
from yologate.sandbox.secrets.decoys import CREDENTIAL_NAME, MAX_SECRET_BYTES

_GIT_SETTINGS = (".gitconfig", ".config/git/config")
_SETTINGS = """
    .npmrc .yarnrc .yarnrc.yml .condarc .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .config/go/env
    .bashrc .bash_profile .bash_aliases .profile .zshrc .zshenv .zprofile
""".split()  # noqa: SIM905
_VARIABLES = ("GIT_CONFIG_GLOBAL", "PIP_CONFIG_FILE", "NPM_CONFIG_USERCONFIG", "UV_CONFIG_FILE")
# Publishing needs their tokens.
_SIGN_IN = (".npmrc", ".yarnrc.yml", ".gitconfig")
_CREDENTIAL_SETTING = re.compile(
    rb"^(?=[^=\n]*(?:%s|(?i:extraheader)))(?!\s*(?:\[|(?i:signingkey)))([^=\n]*=).*$" % CREDENTIAL_NAME, re.MULTILINE
)


def _read(file: Path | str) -> bytes:
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(file) and os.path.getsize(file) <= MAX_SECRET_BYTES:
            return Path(file).read_bytes()
    return b""


def _names(job: CommandJob, home: Path) -> Iterator[str]:
    yield from (f"{home}/{name}" for name in (*_GIT_SETTINGS, *_SETTINGS))
    yield from (path for name in _VARIABLES if (path := job.environment.get(name, "")).startswith("/"))
    for file in (home / name for name in _GIT_SETTINGS):
        for value in re.findall(r"(?im)^\s*path\s*=\s*\"?(.+?)\"?$", os.fsdecode(_read(file))):
            yield str(home / value[2:] if value.startswith("~/") else file.parent / value)


def blanked_settings(job: CommandJob, home: Path) -> dict[Path, bytes]:
    """Each file that holds a credential, resolved, with what the command is to see in its place."""
    signs_in, blanked = job.allowed.hosts or job.allowed.requests, {}
    for name in _names(job, home):
        if not (signs_in and os.path.basename(name) in _SIGN_IN) and (content := _read(name)):
            shown = re.sub(rb"(?<=://)[^/\s:@]+:[^/\s@]+@", b"", _CREDENTIAL_SETTING.sub(rb"\1", content))
            if shown != content:
                blanked[Path(os.path.realpath(name))] = shown
    return blanked
