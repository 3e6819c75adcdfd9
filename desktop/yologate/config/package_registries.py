"""The package registries that this user's tools download from."""

import re
from collections.abc import Mapping

from yologate.platform.folders import home_folder

_PUBLIC = (
    *("pypi.org", "files.pythonhosted.org", "registry.npmjs.org", "registry.yarnpkg.com"),
    *("crates.io", "index.crates.io", "static.crates.io", "proxy.golang.org", "sum.golang.org"),
    *("repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "rubygems.org", "index.rubygems.org"),
    *("api.nuget.org", "repo.packagist.org", "pub.dev", "repo.hex.pm", "conda.anaconda.org", "repo.anaconda.com"),
)
_VARIABLE = re.compile(r"(PIP|UV)_.*(INDEX|FIND_LINKS).*|.*_REGISTRY|CARGO_REGISTRIES_.*_INDEX|GOPROXY", re.I)
# None is in the workspace, where a command could name any host as a registry.
SETTINGS_FILES = (
    *(".config/pip/pip.conf", ".pip/pip.conf", "Library/Application Support/pip/pip.conf", "/etc/pip.conf"),
    *(".config/uv/uv.toml", "/etc/uv/uv.toml", ".npmrc", "/etc/npmrc", ".yarnrc.yml", ".cargo/config.toml"),
    *(".config/go/env", ".condarc", ".yarnrc", ".gemrc"),
)
_URL_HOST = re.compile(r"https?://(?:[^/\s@]*@)?([\w.-]+)")


def registry_hosts(environment: Mapping[str, str]) -> set[str]:
    texts = list(registry_addresses(environment).values())
    for name in SETTINGS_FILES:
        try:
            lines = (home_folder() / name).read_text(encoding="utf-8", errors="replace").splitlines()
        except OSError:
            continue
        texts += [line for line in lines if not line.lstrip().startswith(("#", ";"))]
    return {*_PUBLIC, *(host.lower() for text in texts for host in _URL_HOST.findall(text))}


def registry_addresses(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that name a registry."""
    return {name: value for name, value in environment.items() if _VARIABLE.fullmatch(name)}


def without_logins(environment: Mapping[str, str]) -> dict[str, str]:
    """With no password in a registry's address. The gateway adds those."""
    bare = {name: re.sub(r"(?<=://)[^/\s]*@", "", value) for name, value in registry_addresses(environment).items()}
    return {**environment, **bare}
