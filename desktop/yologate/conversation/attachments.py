"""Files that come with a message: those received go to the workspace, and those sent are kept as they were."""

import hashlib
import itertools
import re
import secrets
import shutil
from pathlib import Path

from yologate.platform.folders import data_folder, make_private
from yologate.protocol.errors import YologateError
from yologate.protocol.tool_services import MAX_ATTACHMENT
from yologate.text.translation import tr
from yologate.workspace.workspace import checked_folder

FOLDER = "attachments"
MAX_STEM, MAX_SUFFIX = 50, 12


def _plain_name(name: str) -> tuple[str, str]:
    last = re.split(r"[/\\]", name)[-1]
    path = Path("".join(it if it.isprintable() and it not in '<>:"|?*' else "_" for it in last).strip(". ") or "file")
    return path.stem[:MAX_STEM], path.suffix[:MAX_SUFFIX]


def check_size(name: str, size: int) -> None:
    if size > MAX_ATTACHMENT:
        raise YologateError(tr("{name} is larger than {limit} MB.", name=name, limit=MAX_ATTACHMENT // 10**6))


def save_received(workspace: str, name: str, data: bytes) -> str:
    """Never replaces a file."""
    check_size(name, len(data))
    folder = checked_folder(workspace) / FOLDER
    # The assistant can make links, and must not choose where the owner's file lands.
    if folder.is_symlink():
        raise YologateError(tr("{path} is a link, so no file is saved there.", path=folder))
    folder.mkdir(exist_ok=True)
    stem, suffix = _plain_name(name)
    for number in itertools.count(1):
        path = folder / (f"{stem}{suffix}" if number == 1 else f"{stem} ({number}){suffix}")
        try:
            with path.open("xb") as file:
                file.write(data)
        except FileExistsError:
            continue
        return str(path)
    raise AssertionError


def _sent_folder(conversation: str) -> Path:
    return data_folder() / "sent" / hashlib.sha256(conversation.encode()).hexdigest()[:24]


def keep_sent(conversation: str, name: str, data: bytes) -> str:
    path = make_private(_sent_folder(conversation) / secrets.token_hex(6)) / "".join(_plain_name(name))
    path.write_bytes(data)
    return str(path)


def forget_sent(conversation: str) -> None:
    shutil.rmtree(_sent_folder(conversation), ignore_errors=True)
