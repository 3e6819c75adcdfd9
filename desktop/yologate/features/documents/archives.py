"""Opens the zip archive that an Office file is, if that is safe."""

import io
import re
import zipfile
from typing import Any

from yologate.features.documents.errors import damaged, encrypted
from yologate.protocol.errors import YologateError
from yologate.text.formatting import size_text
from yologate.text.translation import tr
from yologate.tools.file_types import OLE

MAX_UNPACKED_BYTES = 400_000_000
MAX_PARTS = 20_000
# Real documents shrink about tenfold, and a bomb a thousandfold.
MAX_RATIO, RATIO_FROM_BYTES = 200, 20_000_000
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def refuse_if_locked(data: bytes, name: str) -> None:
    """Office wraps an encrypted archive in its older container."""
    if data.startswith(OLE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise encrypted(name)


def open_archive(data: bytes, name: str) -> zipfile.ZipFile:
    refuse_if_locked(data, name)
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile as error:
        raise damaged(name, tr("it is cut short, or is no zip archive")) from error
    parts = archive.infolist()
    size = sum(part.file_size for part in parts)
    if size > min(MAX_UNPACKED_BYTES, max(RATIO_FROM_BYTES, MAX_RATIO * len(data))) or len(parts) > MAX_PARTS:
        raise YologateError(
            tr(
                "{path} is too large unpacked ({size} in {count} parts), and may be a zip bomb.",
                path=name,
                size=size_text(size),
                count=f"{len(parts):,}",
            )
        )
    if any(part.flag_bits & 1 for part in parts) or "encrypted-package" in archive.namelist():
        raise encrypted(name)
    if "META-INF/manifest.xml" in archive.namelist() and b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise encrypted(name)
    return archive


def parse_xml(data: bytes) -> Any:
    """Follows no entity, so reads no other file and no address."""
    from lxml import etree

    return etree.fromstring(data, etree.XMLParser(resolve_entities=False))
