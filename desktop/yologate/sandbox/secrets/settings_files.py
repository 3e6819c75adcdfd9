"""Settings that tools need and that may hold a token, such as ~/.npmrc. A command gets them with the token blanked."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from yologate.config.credential_search import find_credentials, replaced
from yologate.config.credential_variables import STAND_IN
from yologate.sandbox.backend import CommandJob
from yologate.sandbox.secrets.decoys import CREDENTIAL_NAME, MAX_SECRET_BYTES

_GIT_SETTINGS = (".gitconfig", ".config/git/config")
_SETTINGS = """
    .npmrc .yarnrc .yarnrc.yml .condarc .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .config/go/env
    .m2/settings.xml .gemrc .bundle/config
    .bashrc .bash_profile .bash_aliases .profile .zshrc .zshenv .zprofile
""".split()  # noqa: SIM905
_VARIABLES = ("GIT_CONFIG_GLOBAL", "PIP_CONFIG_FILE", "NPM_CONFIG_USERCONFIG", "UV_CONFIG_FILE")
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


def _blanked(content: bytes, name: str) -> bytes:
    """Each value becomes a mark, by which a copy is known, but where a tool would take that for a real one and fail."""
    mark, is_gits = os.fsencode(STAND_IN + name), name.endswith("config") and b"BUNDLE_" not in content

    def emptied(setting: re.Match[bytes]) -> bytes:
        return setting[1] + mark * (not is_gits and not re.search(rb"(_password|_auth)\s*=", setting[1]))

    account = b"" if is_gits else b"user:%s@" % mark
    text = os.fsdecode(re.sub(rb"(?<=://)[^/\s:@]+:[^/\s@]+@", account, _CREDENTIAL_SETTING.sub(emptied, content)))
    return os.fsencode(replaced(text, find_credentials(text), os.fsdecode(mark)))


def blanked_settings(job: CommandJob, home: Path) -> dict[Path, bytes]:
    """Each file that holds a credential, resolved, with what the command is to see in its place."""
    allowed, blanked = job.allowed, {}
    for name in _names(job, home):
        # Git sends what is in its own settings itself, where the gateway adds a registry's.
        signs_in = (allowed.hosts or allowed.requests) and name.endswith(_GIT_SETTINGS)
        if (
            not signs_in
            and (content := _read(name))
            and (shown := _blanked(content, os.path.basename(os.path.realpath(name)))) != content
        ):
            path = Path(os.path.realpath(name))
            # One that it may write has to be whole, or it would be saved without them.
            if not job.workspace.contains(path) and not any(map(path.is_relative_to, (*allowed.paths, *allowed.write))):
                remark = f"Its credentials are left out: {STAND_IN}{path.name}"
                blanked[path] = shown + os.fsencode(
                    f"\n<!-- {remark} -->\n" if path.suffix == ".xml" else f"\n# {remark}\n"
                )
    return blanked
