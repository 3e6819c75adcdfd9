"""The parts of an .xlsx file. Those that are not changed are written back byte for byte."""

import io
import itertools
import posixpath
import re
import zipfile
from typing import Any, NamedTuple

from lxml import etree

from yologate.host.language import tr
from yologate.protocol.errors import YologateError
from yologate.tools.documents.archives import parse_xml

_SHEET_NAME = re.compile(r"(?!')[^\x00-\x1f\\/?*:\[\]]{1,31}(?<!')")
_SHEET_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"
_TYPES = "[Content_Types].xml"


class Sheet(NamedTuple):
    name: str
    part: str
    is_hidden: bool


def element(like: Any, tag: str, **attributes: object) -> Any:
    """A new one, in the namespace of `like`."""
    namespace = like.tag[: like.tag.find("}") + 1]
    return like.makeelement(namespace + tag, {name: str(value) for name, value in attributes.items()})


def add(parent: Any, tag: str, **attributes: object) -> Any:
    parent.append(child := element(parent, tag, **attributes))
    return child


def _relations_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


class Package:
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
        if _relations_part(part) not in self._archive.namelist():
            return {}
        return {
            it.get("Id"): posixpath.normpath(posixpath.join("/", posixpath.dirname(part), it.get("Target"))).lstrip("/")
            for it in self.read(_relations_part(part))
            if it.get("Type", "").endswith(f"/{kind}")
        }

    def sheets(self) -> list[Sheet]:
        parts = self.related(self.main, "worksheet")
        return [
            Sheet(it.get("name"), parts[id], it.get("state", "visible") != "visible")
            for it in self.read(self.main).iterfind("{*}sheets/{*}sheet")
            for key, id in it.items()
            if key.endswith("}id") and id in parts
        ]

    def name_first_sheet(self, name: str) -> None:
        self.edit(self.main).find("{*}sheets/{*}sheet").set("name", _checked(name))

    def add_sheet(self, name: str) -> Sheet:
        listed, relations = self.edit(self.main).find("{*}sheets"), self.edit(_relations_part(self.main))
        if any(it.get("name").casefold() == name.casefold() for it in listed):
            raise YologateError(tr("The sheet {name} holds a chart, and cannot take rows.", name=name))
        taken = {part.lower() for part in self._archive.namelist()} | {it.get("Id") for it in relations}
        folder = posixpath.dirname(self.main)
        part, id = next(
            pair
            for number in itertools.count(1)
            if taken.isdisjoint(pair := (posixpath.join(folder, f"worksheets/sheet{number}.xml"), f"rId{number}"))
        )
        id_key = next(key for key in listed[0].attrib if key.endswith("}id"))
        number = max(int(it.get("sheetId")) for it in listed) + 1
        add(listed, "sheet", name=_checked(name), sheetId=number).set(id_key, id)
        kind = f"{etree.QName(id_key).namespace}/worksheet"
        add(relations, "Relationship", Id=id, Type=kind, Target=posixpath.relpath(part, folder or "."))
        add(self.edit(_TYPES), "Override", PartName=f"/{part}", ContentType=_SHEET_TYPE)
        self._trees[part] = parse_xml(
            f'<worksheet xmlns="{etree.QName(listed).namespace}"><sheetData/></worksheet>'.encode()
        )
        self._changed.add(part)
        return Sheet(name, part, False)

    def drop_calculation_order(self) -> None:
        """Excel makes it anew, and takes one that does not match the formulas for damage."""
        for id, part in self.related(self.main, "calcChain").items():
            self._removed.add(part)
            for index, key, value in ((_relations_part(self.main), "Id", id), (_TYPES, "PartName", f"/{part}")):
                root = self.edit(index)
                root[:] = [it for it in root if it.get(key) != value]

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


def _checked(name: str) -> str:
    if not _SHEET_NAME.fullmatch(name):
        raise YologateError(
            tr("A sheet's name has 1 to 31 characters, none of \\ / ? * : [ ], and no apostrophe at its ends.")
        )
    return name
