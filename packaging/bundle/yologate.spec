"""PyInstaller's recipe, for the system that it runs on. build_bundle.py runs it where Yologate is installed."""

import importlib.metadata
import importlib.util
import plistlib
import re
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

from yologate.platform.autostart import LABEL
from yologate.platform.folders import RESOURCES

HERE = Path(SPECPATH)
sys.path.insert(0, str(HERE))
import icons
import licences

WORK = Path(workpath)
VERSION = importlib.metadata.version("yologate")
IS_LINUX, IS_MACOS, IS_WINDOWS = (sys.platform == name for name in ("linux", "darwin", "win32"))

# These load parts of themselves by name, or read files beside their code.
WHOLE = ["anthropic", "chardet", "cryptography", "keyring.backends", "openai", "tzdata", "xllamacpp", "yologate"]
WITH_DATA = ["chardet", "docx", "pptx", "tzdata"]
# Reached only through imports that Yologate never runs.
UNUSED_MODULES = [
    *("PyInstaller", "_distutils_hack", "pkg_resources", "setuptools", "sitecustomize", "usercustomize"),
    *("PySide6.QtDBus", "PySide6.QtNetwork", "PySide6.QtOpenGL", "curses", "readline", "tkinter"),
    *("lxml.isoschematron", "lxml.objectify"),
]
UNUSED_FILES = re.compile(
    r"""
    PySide6/(Qt/)?plugins/(?!
        iconengines/ | styles/ | platformthemes/ | wayland-decoration-client/
        | imageformats/(lib)?q(gif|ico|jpeg|svg|webp)
        | platforminputcontexts/lib(compose|ibus)
        | platforms/(lib)?q(cocoa|offscreen|wayland|windows|xcb)
        | wayland-shell-integration/libxdg-shell)
    | PySide6/(Qt/)?translations/(?!qtbase_(ko|zh_CN)\.qm)
    | (.*/)?(lib)?Qt6?(Egl|Network|OpenGL|Pdf|Qml|Quick|VirtualKeyboard|WlShell)
    | PySide6/opengl32sw
    | playwright/(driver/package/(bin|types|lib/vite)/ | .*\.pyi?$)
    | .*\.dist-info/(direct_url\.json|RECORD|uv_)
    """,
    re.VERBOSE,
)


def modules(package):
    """By their files, since some cannot be imported on their own, or on this system."""
    folder = Path(importlib.util.find_spec(package).origin).parent
    names = (".".join([package, *file.relative_to(folder).with_suffix("").parts]) for file in folder.rglob("*.py"))
    return [name.removesuffix(".__init__") for name in names]


def used(entries):
    return [entry for entry in entries if not UNUSED_FILES.match(Path(entry[0]).as_posix())]


analysis = Analysis(
    [str(HERE / "yologate_main.py")],
    hiddenimports=[name for package in WHOLE for name in modules(package)],
    datas=[
        *collect_data_files("yologate.resources"),
        *(entry for package in WITH_DATA for entry in collect_data_files(package)),
        *(entry for package in ("yologate", "mcp") for entry in copy_metadata(package, recursive=True)),
    ],
    excludes=UNUSED_MODULES,
    # As separate files, modules cost nothing until they are imported, and an agent's hook imports almost none.
    noarchive=True,
)
binaries, datas = used(analysis.binaries), used(analysis.datas)
# PyInstaller's start-up hooks would import Qt and more for every call. Without its archive, only Qt's has work to do.
scripts = [it for it in analysis.scripts if not it[0].startswith("pyi_rth_") or (not IS_LINUX and "pyside6" in it[0])]
if IS_LINUX:
    # The system's own libraries get its security updates, and suit its graphics drivers.
    binaries = [it for it in binaries if not re.match(r"(/usr)?/lib(64)?/(?!.*python)", it[1])]
    # Qt finds its plug-ins beside the place that it was loaded from, so that must not be a link in the top folder.
    datas = [it for it in datas if not (it[2] == "SYMLINK" and it[1].startswith("PySide6/Qt/"))]

notices = licences.write(WORK / "LICENCES.txt")
icon = icons.write(RESOURCES / "icons" / "app.svg", WORK / "icons")
datas += [(f"icons/{file.name}", str(file), "DATA") for file in icon.parent.glob("*.png")]
datas.append((notices.name, str(notices), "DATA"))

program = EXE(
    [("remember", str(HERE / "remember.py"), "PYSOURCE")],
    PYZ(analysis.pure),
    scripts,
    exclude_binaries=True,
    name="yologate",
    upx=False,
    # On Windows one program is both the command and the app, and hides the console that it was given for itself.
    console=not IS_MACOS,
    hide_console="hide-early" if IS_WINDOWS else None,
    icon=str(icon.with_suffix(".ico")) if IS_WINDOWS else None,
    entitlements_file=str(HERE.parent / "macos" / "entitlements.plist") if IS_MACOS else None,
)
folder = COLLECT(program, binaries, datas, name="yologate", upx=False)
if IS_MACOS:
    BUNDLE(
        folder,
        name="Yologate.app",
        icon=str(icon.with_suffix(".icns")),
        bundle_identifier=LABEL,
        version=VERSION,
        info_plist=plistlib.loads((HERE.parent / "macos" / "Info.plist").read_bytes()),
    )
