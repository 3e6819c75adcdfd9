"""The parts of an Office file. Those that are not changed are written back byte for byte."""

import io
import posixpath
import re
import zipfile
from typing import Any

from lxml import etree

from yologate.features.documents.archives import parse_xml


def element(like: Any, tag: str, **attributes: object) -> Any:
    """A new one, in the namespace of `like`."""
    namespace = like.tag[: like.tag.find("}") + 1]
    return like.makeelement(namespace + tag, {name: str(value) for name, value in attributes.items()})


def add(parent: Any, tag: str, **attributes: object) -> Any:
    parent.append(child := element(parent, tag, **attributes))
    return child


def relations_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


class OfficePackage:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._trees: dict[str, Any] = {}
        self._changed: set[str] = set()
        self._removed: set[str] = set()
        self.main = next(iter(self.related("", "officeDocument").values()))

    def holds(self, part: str, pattern: bytes) -> bool:
        """Far quicker than parsing it to find out."""
        return bool(re.search(pattern, self._archive.read(part)))

    def is_changed(self, part: str) -> bool:
        return part in self._changed

    def read(self, part: str) -> Any:
        if part not in self._trees:
            self._trees[part] = parse_xml(self._archive.read(part))
        return self._trees[part]

    def edit(self, part: str) -> Any:
        self._changed.add(part)
        return self.read(part)

    def related(self, part: str, kind: str) -> dict[str, str]:
        """The parts of that kind that `part` refers to, by the id of the reference."""
        if relations_part(part) not in self._archive.namelist():
            return {}
        return {
            it.get("Id"): posixpath.normpath(posixpath.join("/", posixpath.dirname(part), it.get("Target"))).lstrip("/")
            for it in self.read(relations_part(part))
            if it.get("Type", "").endswith(f"/{kind}")
        }

    def saved(self) -> bytes:
        with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
            for part in dict.fromkeys([*self._archive.namelist(), *sorted(self._changed)]):
                if part in self._changed:
                    data = etree.tostring(self._trees[part], xml_declaration=True, encoding="UTF-8", standalone=True)
                elif part not in self._removed:
                    data = self._archive.read(part)
                else:
                    continue
                archive.writestr(zipfile.ZipInfo(part), data, zipfile.ZIP_DEFLATED, compresslevel=3)
        return output.getvalue()
