"""The licences of all that the bundle holds, as one text."""

import importlib.metadata
import platform
import re
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

BUILD_TOOLS = {"altgraph", "macholib", "pefile", "pyinstaller-hooks-contrib", "setuptools"}
NOTICE_FILE = re.compile(r"(?i)(^|/)(licen[cs]es?|copying|notice|thirdpartynotices)(?![^/]*\.pyc?$)")
QT = """Qt and PySide6 are used under the GNU Lesser General Public License, version 3, which adds to the GNU General
Public License, version 3: https://www.gnu.org/licenses/lgpl-3.0.txt and https://www.gnu.org/licenses/gpl-3.0.txt.
Their libraries are separate files in the folder PySide6, and you may replace them.
Their source: https://download.qt.io/official_releases/qt/ and https://download.qt.io/official_releases/QtForPython/
The work of others that Qt holds, ICU among it: https://doc.qt.io/qt-6/licenses-used-in-qt.html"""


def _section(title: str, *texts: str) -> str:
    return "\n\n".join([f"{title}\n{'=' * len(title)}", *filter(None, map(str.strip, texts))])


def _texts(package: importlib.metadata.Distribution) -> Iterator[str]:
    about = package.metadata
    if name := about.get("License-Expression") or about.get("License"):
        yield f"Licence: {name.splitlines()[0]}"
    if author := about.get("Author") or about.get("Author-email"):
        yield f"By {author}"
    yield "\n".join(about.get_all("Project-URL", []))
    files = (file for file in package.files or () if NOTICE_FILE.search(file.as_posix()))
    yield from dict.fromkeys(file.read_binary().decode(errors="replace").replace("\r", "") for file in files)


def _python_licence() -> str:
    folder = sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib")
    return Path(folder, "LICENSE.txt").read_text(encoding="utf-8")


def write(file: Path) -> Path:
    packages = {it.name.lower(): it for it in importlib.metadata.distributions()}
    names = ["yologate", *sorted(packages.keys() - BUILD_TOOLS - {"yologate"})]
    sections = [_section(f"{packages[name].name} {packages[name].version}", *_texts(packages[name])) for name in names]
    sections[1:1] = _section(f"Python {platform.python_version()}", _python_licence()), _section("Qt", QT)
    file.write_text("\n\n\n".join(sections) + "\n", encoding="utf-8")
    return file
