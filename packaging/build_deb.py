"""Builds the bundle, and of it dist/yologate_VERSION_ARCHITECTURE.deb. Needs uv and dpkg-dev, but not root."""

import gzip
import hashlib
import math
import os
import shutil
from email.utils import formatdate
from pathlib import Path
from string import Template

from build_bundle import ABOUT, BUILD, DIST, PACKAGING, PROJECT, build_bundle, files, machine_code, run

# The field needs an address, and the project has none.
MAINTAINER = f"The Yologate contributors <{os.environ.get('DEBEMAIL', 'nobody@yologate.invalid')}>"
HOME = Path("usr/lib/yologate")
# Qt does without it where GTK is not installed.
OPTIONAL_PLUG_IN = "libqgtk3.so"
COMMON_LICENCES = """
On Debian systems, /usr/share/common-licenses/ holds the full texts: /usr/share/common-licenses/Apache-2.0,
/usr/share/common-licenses/GPL-2, /usr/share/common-licenses/GPL-3, /usr/share/common-licenses/LGPL-2.1 and
/usr/share/common-licenses/LGPL-3.
"""


def _packed(text: bytes) -> bytes:
    return gzip.compress(text, mtime=0)


def _changelog() -> str:
    head = f"yologate ({ABOUT['version']}) unstable; urgency=medium"
    return f"{head}\n\n  * See CHANGELOG.md.\n\n -- {MAINTAINER}  {formatdate(localtime=True)}\n"


def _lay_out(bundle: Path, root: Path) -> None:
    inside, share = bundle / "_internal", Path("usr/share")
    shutil.copytree(bundle, root / HOME, symlinks=True)
    contents = {
        share / "applications/yologate.desktop": (PROJECT / "resources/yologate.desktop").read_bytes(),
        share / "icons/hicolor/scalable/apps/yologate.svg": (PROJECT / "resources/icons/app.svg").read_bytes(),
        share / "doc/yologate/copyright": (inside / "LICENCES.txt").read_bytes() + COMMON_LICENCES.encode(),
        share / "doc/yologate/changelog.gz": _packed(_changelog().encode()),
        share / "lintian/overrides/yologate": (PACKAGING / "deb/lintian-overrides").read_bytes(),
        share / "man/man1/yologate.1.gz": _packed((PACKAGING / "deb/yologate.1").read_bytes()),
    }
    for icon in files(inside / "icons"):
        contents[share / f"icons/hicolor/{icon.stem}x{icon.stem}/apps/yologate.png"] = icon.read_bytes()
    for page in (PROJECT / "CHANGELOG.md", *files(PROJECT / "docs")):
        contents[share / "doc/yologate" / page.relative_to(PROJECT)] = page.read_bytes()
    for path, content in contents.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)
    (root / "usr/bin").mkdir()
    (root / "usr/bin/yologate").symlink_to("../lib/yologate/yologate")
    programs = {root / HOME / "yologate", root / HOME / "_internal/playwright/driver/node"}
    for path in (root, *root.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() or path in programs else 0o644)


def _libraries(root: Path) -> str:
    """The packages that hold what the bundle's machine code links to. It fails if a library is nowhere."""
    code = [path for path in machine_code(root) if path.name != OPTIONAL_PLUG_IN]
    private = sorted({f"-l{path.parent}" for path in code})
    # It insists on the control file of a source package.
    (root.parent / "control").touch()
    found = run("dpkg-shlibdeps", "-O", "--warnings=0", *private, *code, folder=root.parents[1])
    return found.strip().removeprefix("shlibs:Depends=")


def build_deb(bundle: Path) -> Path:
    os.umask(0o022)
    root = BUILD / "debian" / "yologate"
    _lay_out(bundle, root)
    sums = (f"{hashlib.md5(path.read_bytes()).hexdigest()}  {path.relative_to(root)}\n" for path in list(files(root)))
    size = sum(math.ceil(path.stat().st_size / 1024) for path in files(root))
    control = root / "DEBIAN"
    shutil.copytree(PACKAGING / "deb/DEBIAN", control)
    (control / "md5sums").write_text("".join(sums))
    architecture = run("dpkg", "--print-architecture").strip()
    fields = {"version": ABOUT["version"], "architecture": architecture, "size": size, "libraries": _libraries(root)}
    (control / "control").write_text(
        Template((control / "control").read_text()).substitute(fields, maintainer=MAINTAINER)
    )
    for path in (control, *control.iterdir()):
        path.chmod(0o644 if path.name in ("control", "md5sums") else 0o755)
    package = DIST / f"yologate_{ABOUT['version']}_{architecture}.deb"
    run("dpkg-deb", "--root-owner-group", "--build", root, package)
    print(f"{package}: {package.stat().st_size / 1e6:.0f} MB")
    return package


if __name__ == "__main__":
    build_deb(build_bundle())
