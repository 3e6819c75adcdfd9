"""Builds dist/yologate, a folder that runs without Python; on macOS also dist/Yologate.app. Needs uv."""

import os
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from shutil import rmtree

PACKAGING = Path(__file__).resolve().parent
PROJECT = PACKAGING.parent
BUILD, DIST = PROJECT / "build", PROJECT / "dist"
BUNDLE = DIST / "yologate"
ABOUT = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def run(*command: str | Path, folder: Path = PROJECT) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def files(folder: Path) -> Iterator[Path]:
    return (path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink())


def machine_code(folder: Path) -> Iterator[Path]:
    for path in files(folder):
        with path.open("rb") as file:
            if file.read(4) == b"\x7fELF":
                yield path


def strip(folder: Path) -> None:
    for path in machine_code(folder):
        # strip can break a file that was patched to find its wheel's own libraries.
        if not path.parent.name.endswith(".libs") and ".libs" not in run("readelf", "--dynamic", path):
            run("strip", "--strip-unneeded", path)


def build_bundle() -> Path:
    # setuptools would otherwise ship what an earlier build left there.
    rmtree(BUILD, ignore_errors=True)
    environment = BUILD / "environment"
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    run("uv", "venv", "--quiet", "--python", sys.executable, environment)
    # With the local model's engine, since a bundle has no pip to fetch it with.
    run("uv", "pip", "install", "--quiet", "--python", python, "--group", "bundle", ".[local]")
    options = "--noconfirm", "--log-level", "WARN", "--workpath", BUILD / "pyinstaller", "--distpath", DIST
    run(python, "-P", "-m", "PyInstaller", *options, PACKAGING / "bundle" / "yologate.spec")
    if sys.platform == "linux":
        strip(BUNDLE / "_internal")
    print(f"{BUNDLE}: {sum(path.stat().st_size for path in files(BUNDLE)) / 1e6:.0f} MB")
    return BUNDLE


if __name__ == "__main__":
    build_bundle()
