"""What Landlock and Seatbelt commands share: the network gateway, the temporary folder and private caches."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from yologate.network.gateway import Gateway
from yologate.platform.desktop_session import DESKTOP_VARIABLES
from yologate.platform.folders import home_folder, make_private
from yologate.sandbox.backend import CommandJob
from yologate.sandbox.snapshot.displaced_files import snapshot_folder
from yologate.sandbox.snapshot.process_group import CommandProcesses
from yologate.workspace.sensitive_paths import path_rules
from yologate.workspace.temporary_files import TemporaryFiles

# Never the user's own caches, which a run that is then refused could have poisoned. Each variable has a name in the
# private cache, and the user's usual folder if that is not in theirs.
_CACHE_VARIABLES = {
    "XDG_CACHE_HOME": ("", ".cache"),
    "npm_config_cache": ("npm", ".npm"),
    "PIP_CACHE_DIR": ("pip", ""),
    "UV_CACHE_DIR": ("uv", ""),
    "CARGO_HOME": ("cargo", ".cargo"),
    "GOCACHE": ("go-build", ""),
    "GOMODCACHE": ("go-modules", "go/pkg/mod"),
    "GRADLE_USER_HOME": ("gradle", ".gradle"),
    "YARN_CACHE_FOLDER": ("yarn", ""),
    "YARN_GLOBAL_FOLDER": ("yarn-global", ".yarn/berry"),
    "BUN_INSTALL_CACHE_DIR": ("bun", ".bun/install/cache"),
    "DENO_DIR": ("deno", ""),
    "CCACHE_DIR": ("ccache", ""),
    "MPLCONFIGDIR": ("matplotlib", ""),
}


def users_caches(environment: Mapping[str, str]) -> dict[str, Path]:
    """By their names in the private cache."""
    places = {name: environment.get(variable) or usual for variable, (name, usual) in _CACHE_VARIABLES.items()}
    return {name: home_folder() / place for name, place in places.items() if place}


def known_secrets() -> Iterator[Path]:
    """The secrets that are there, of those that have a fixed place in the home folder or the system's."""
    home = home_folder()
    for pattern in path_rules()["secret"]["patterns"]:
        top = "" if pattern.startswith("etc/") else home
        # A virtual environment may be named .env.
        if os.access(path := f"{top}/{pattern}", os.R_OK) and not os.path.exists(f"{path}/pyvenv.cfg"):
            yield Path(os.path.realpath(path))


class ContainedCommand(CommandProcesses):
    def __init__(self, job: CommandJob) -> None:
        super().__init__(job)
        self.reached_out = False
        self.gateway = Gateway(job)
        self.temporary_files = TemporaryFiles(job.workspace)
        self.temporary = self.temporary_files.folder()
        self.cache = make_private(snapshot_folder(job.workspace) / "cache")
        # Only the folder is resolved: a yes to removing a link is no yes to changing what it points to.
        named = (Path(os.path.realpath(os.path.dirname(path)), os.path.basename(path)) for path in job.allowed.write)
        self.opened = [path for path in named if not job.workspace.contains(path) and not job.workspace.is_ours(path)]
        for name in DESKTOP_VARIABLES:
            self.environment.pop(name, None)
        self.environment |= {name: str(self.cache / below) for name, (below, _) in _CACHE_VARIABLES.items()}
        # A hard link would let a later command change the workspace by writing to the cache.
        self.environment |= {"TMPDIR": str(self.temporary), "UV_LINK_MODE": "copy"}

    async def end(self) -> None:
        await self.gateway.close()
        self.blocked += self.gateway.blocked
        self.reached_out |= self.gateway.reached_out
