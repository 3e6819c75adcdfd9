"""What a command needs from outside the workspace: toolchains, their settings, and the paths that it names."""

import contextlib
import itertools
import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from yologate.sandbox.backend import CommandJob
from yologate.sandbox.secrets.decoys import CREDENTIAL_NAME
from yologate.workspace.changes import FileView
from yologate.workspace.sensitive_paths import is_secret

MAX_TEXT_BYTES = 1 << 17

# In the home folder.
_TOOLCHAINS = """
    .pyenv .nvm .rustup .cargo .rbenv .rvm .nodenv .asdf .volta .fnm .bun .deno .sdkman .ghcup .cabal .stack .opam
    .dotnet .julia .juliaup .rye .pixi .nix-profile .linuxbrew miniconda3 anaconda3 miniforge3 micromamba
    .local/bin .local/lib .local/pipx .local/share/uv/python .local/share/uv/tools .local/share/pipx .local/share/mise
    .local/share/pnpm .local/share/fnm .local/share/pypoetry .local/share/virtualenvs .local/share/gem .virtualenvs
    .config/nvm .config/mise .npm-global
""".split()  # noqa: SIM905
_TOOLCHAIN_VARIABLES = """
    PYENV_ROOT NVM_DIR RUSTUP_HOME CARGO_HOME GOROOT JAVA_HOME VIRTUAL_ENV CONDA_PREFIX ANDROID_HOME DOTNET_ROOT
    CUDA_HOME UV_PYTHON_INSTALL_DIR PLAYWRIGHT_BROWSERS_PATH PYTHONPATH NODE_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH
""".split()  # noqa: SIM905
_SETTINGS = """
    .gitconfig .config/git/config .config/git/ignore .config/git/attributes .npmrc .yarnrc .yarnrc.yml .condarc
    .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .config/go/env .tool-versions .python-version .nvmrc
    .bashrc .bash_profile .bash_aliases .profile .zshrc .zshenv .zprofile .ssh/known_hosts
""".split()  # noqa: SIM905
_SETTINGS_VARIABLES = ("GIT_CONFIG_GLOBAL", "PIP_CONFIG_FILE", "NPM_CONFIG_USERCONFIG", "UV_CONFIG_FILE")
# Each kept cache, with the commands and files that call for it. One with none is always there.
_CACHES = {
    ".cache": (),
    ".npm": ("npm", "npx", "package.json"),
    ".cargo/registry": ("cargo", "Cargo.toml"),
    ".cargo/git": ("cargo", "Cargo.toml"),
    "go/pkg": ("go build", "go test", "go run", "go mod", "go get", "go vet", "go.mod"),
    ".m2/repository": ("mvn", "mvnw", "pom.xml"),
    ".gradle/caches": ("gradle", "gradlew"),
    ".gradle/wrapper": ("gradle", "gradlew"),
    ".nuget/packages": ("dotnet",),
}
# Files in a project that point outside it, each with the programs that follow them. One with none is always read.
_MANIFESTS = {
    ".git": (),
    ".git/config": (),
    ".git/objects/info/alternates": (),
    ".venv/pyvenv.cfg": (),
    "venv/pyvenv.cfg": (),
    "Makefile": ("make",),
    "justfile": ("just",),
    "package.json": ("npm", "npx", "pnpm", "yarn", "bun", "make"),
    "pyproject.toml": ("uv", "pip", "pip3", "poetry", "pdm", "make"),
    "requirements.txt": ("uv", "pip", "pip3", "make"),
    "Cargo.toml": ("cargo", "make"),
    "go.mod": ("go", "make"),
    "pom.xml": ("mvn", "mvnw", "make"),
}
_PATH = re.compile(
    r"""(?<![\w./~*})-])(~/|\$[{(]?HOME[})]?"?/|\.\./|(?:file://)?/(?!/))([^\s"'`;|&<>(){}\[\],:*?$\\]*)"""
)
_SETTING = re.compile(r"^\s*(?:url|pushurl|gitdir)\s*[=:]\s*([./].*?)\s*$", re.MULTILINE)
_QUOTED = re.compile(r"""["']/?([\w.][\w./ -]*)["']""")
_CREDENTIAL_SETTING = re.compile(
    rb"^(?=[^=\n]*(?:%s|(?i:extraheader)))(?!\s*(?:\[|(?i:signingkey)))([^=\n]*=).*$" % CREDENTIAL_NAME, re.MULTILINE
)


def read_text(view: FileView, path: Path) -> str:
    """Empty for anything but a small text file."""
    with contextlib.suppress(OSError, ValueError):
        status = view.lstat(path)
        if status and stat.S_ISREG(status.st_mode) and status.st_size <= MAX_TEXT_BYTES and not is_secret(path):
            content = view.real(path).read_bytes()
            return "" if b"\0" in content else os.fsdecode(content)
    return ""


def without_credentials(settings: bytes) -> bytes:
    return re.sub(rb"(?<=://)[^/\s:@]+:[^/\s@]+@", b"", _CREDENTIAL_SETTING.sub(rb"\1", settings))


def mentioned_paths(text: str, folder: Path, home: Path) -> Iterator[Path]:
    """Paths that lead out of `folder`, as far as a glance at an argument, a script or a settings file shows."""
    for start, rest in _PATH.findall(text):
        yield (home if start[0] in "~$" else folder.parent if start == "../" else Path("/")) / rest
    for value in _SETTING.findall(text):
        yield folder / value
    for line in re.findall(r"(?im)^.*(?:\bhome(?:dir)?\(|\bHOME['\"]|env\.HOME).*$", text):
        yield from (home / name for name in _QUOTED.findall(line) if name != ".")


class NeededPaths:
    """Naming a path only makes it readable, so a wrong guess here opens nothing that a command could not ask for."""

    def __init__(self, job: CommandJob, home: Path) -> None:
        self._job, self._home, root = job, home, job.workspace.root
        self._manifests = {
            name: text
            for name, programs in _MANIFESTS.items()
            if (not programs or job.parsed.mentions(*programs)) and (text := read_text(job.view, root / name))
        }

    def named_paths(self) -> Iterator[Path]:
        root = self._job.workspace.root
        yield from self._job.readable
        wide = {str(folder) for folder in (self._home, *self._home.parents, *root.parents)}
        manifests = [text for name, text in self._manifests.items() if not name.endswith("pyvenv.cfg")]
        for text in ["\n".join(self._job.parsed.texts), *manifests]:
            for path in mentioned_paths(text, root, self._home):
                # A route such as "/home", or the start of a path that is built later, names nothing.
                if os.path.normpath(path) in wide:
                    continue
                # A linked work tree or submodule needs the whole of its repository's git folder.
                yield next((folder for folder in path.parents if folder.name == ".git"), path)
        for path in [*self._job.parsed.relative_paths, root / "node_modules", root / ".venv"]:
            with contextlib.suppress(OSError, ValueError):
                if not self._job.view.resolve(path).is_relative_to(root):
                    yield path
        if not self._job.view.exists(root / ".git"):
            # Git would take the rest of a repository around the workspace for deleted.
            around = (up for up in root.parents if not self._home.is_relative_to(up) and os.path.exists(up / ".git"))
            yield from itertools.islice(around, 1)

    def toolchains(self, is_shown: Callable[[Path], bool]) -> Iterator[Path | str]:
        environment = self._job.environment
        yield from (f"{self._home}/{name}" for name in _TOOLCHAINS)
        yield from (path for name in _TOOLCHAIN_VARIABLES for path in _absolute_paths(environment, name))
        programs = [folder for folder in set(_absolute_paths(environment, "PATH")) if not is_shown(folder)]
        configurations = [text for name, text in self._manifests.items() if name.endswith("pyvenv.cfg")]
        configurations += [read_text(FileView(), folder.parent / "pyvenv.cfg") for folder in programs]
        # A command can write these files, so only a folder that does hold a Python counts.
        homes = re.findall(r"(?m)^home = (/.*)$", "\n".join(configurations))
        programs += [Path(folder) for folder in homes if os.path.isfile(f"{folder}/python3")]
        for folder in programs:
            yield from _installation(folder)

    def settings(self) -> Iterator[Path | str]:
        yield from (f"{self._home}/{name}" for name in _SETTINGS)
        yield from (path for name in _SETTINGS_VARIABLES for path in _absolute_paths(self._job.environment, name))
        for name in (".gitconfig", ".config/git/config"):
            file = self._home / name
            text = read_text(FileView(), file.resolve()) if os.access(file, os.R_OK) else ""
            for value in re.findall(r"(?im)^\s*(?:path|excludesfile|attributesfile|template)\s*=\s*\"?(.+?)\"?$", text):
                yield self._home / value[2:] if value.startswith("~/") else file.parent / value

    def caches(self) -> dict[str, Path]:
        """Where each cache that is worth keeping goes, by its name."""
        places = {
            name: self._home / name
            for name, signs in _CACHES.items()
            if not signs or self._job.parsed.mentions(*signs) or self._manifests.keys() & signs
        }
        for variable, prefix in (("XDG_CACHE_HOME", ".cache"), ("CARGO_HOME", ".cargo")):
            for folder in _absolute_paths(self._job.environment, variable):
                places |= {name: folder / name[len(prefix) + 1 :] for name in places if name.startswith(prefix)}
        return places


def _absolute_paths(environment: Mapping[str, str], variable: str) -> Iterator[Path]:
    return (Path(entry) for entry in environment.get(variable, "").split(":") if entry.startswith("/"))


def _installation(programs: Path) -> Iterator[Path]:
    """The folders that the programs in this one need."""
    if managers := [folder for folder in programs.parents if folder.name in _TOOLCHAINS]:
        yield managers[-1]
        if managers[-1].name == ".cargo":
            yield managers[-1].with_name(".rustup")
        return
    yield programs
    prefix = programs.parent
    if prefix.name == "node_modules" or (
        prefix.name != ".local" and any(os.path.isdir(prefix / name) for name in ("lib", "libexec"))
    ):
        yield prefix
