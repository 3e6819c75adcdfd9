"""On Windows, builds the bundle, and of it dist/yologate-VERSION-setup.exe. Needs uv, and NSIS 3 on the PATH."""

from pathlib import Path

from build_bundle import ABOUT, BUILD, DIST, PACKAGING, build_bundle, run


def build_installer(bundle: Path, icon: Path, installer: Path) -> None:
    values = {"VERSION": ABOUT["version"], "BUNDLE": bundle, "ICON": icon, "OUTPUT": installer}
    defines = (f"-D{name}={value}" for name, value in values.items())
    run("makensis", "-WX", "-INPUTCHARSET", "UTF8", *defines, PACKAGING / "windows" / "installer.nsi")


if __name__ == "__main__":
    output = DIST / f"yologate-{ABOUT['version']}-setup.exe"
    build_installer(build_bundle(), BUILD / "pyinstaller/yologate/icons/yologate.ico", output)
    print(output)
