"""The sheets among the parts of an .xlsx file."""

import itertools
import posixpath
import re
from typing import NamedTuple

from lxml import etree

from yologate.features.documents.archives import parse_xml
from yologate.features.documents.office_package import OfficePackage, add, relations_part
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

_SHEET_NAME = re.compile(r"(?!')[^\x00-\x1f\\/?*:\[\]]{1,31}(?<!')")
_SHEET_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"
_TYPES = "[Content_Types].xml"


class Sheet(NamedTuple):
    name: str
    part: str
    is_hidden: bool


class WorkbookPackage(OfficePackage):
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
        listed, relations = self.edit(self.main).find("{*}sheets"), self.edit(relations_part(self.main))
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
        namespace = etree.QName(listed).namespace
        self._trees[part] = parse_xml(f'<worksheet xmlns="{namespace}"><sheetData/></worksheet>'.encode())
        self._changed.add(part)
        return Sheet(name, part, False)

    def drop_calculation_order(self) -> None:
        """Excel makes it anew, and takes one that does not match the formulas for damage."""
        for id, part in self.related(self.main, "calcChain").items():
            self._removed.add(part)
            for index, key, value in ((relations_part(self.main), "Id", id), (_TYPES, "PartName", f"/{part}")):
                root = self.edit(index)
                root[:] = [it for it in root if it.get(key) != value]


def _checked(name: str) -> str:
    if not _SHEET_NAME.fullmatch(name):
        raise YologateError(
            tr("A sheet's name has 1 to 31 characters, none of \\ / ? * : [ ], and no apostrophe at its ends.")
        )
    return name
