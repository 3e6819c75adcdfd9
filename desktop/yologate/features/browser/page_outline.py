"""A page's accessibility tree as compact text, in which each control has a reference and no password shows."""

import asyncio
import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urljoin

from playwright.async_api import Error, Page

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

# As Playwright gives it: text, or a role with its name, states and children.
Node = str | dict[str, Any]

MAX_DEPTH = 100
MAX_OPTIONS = 30
MAX_URL = 200

REFERENCE = re.compile(r"(f\d+)?e\d+")
_CONTROLS = frozenset(
    (
        *("link", "button", "textbox", "searchbox", "checkbox", "radio", "combobox", "listbox", "option", "slider"),
        *("spinbutton", "switch", "tab", "menuitem", "menuitemcheckbox", "menuitemradio", "treeitem"),
    )
)
_INLINE = frozenset(("text", "strong", "emphasis", "code", "time", "subscript", "superscript", "mark", "insertion"))
_ANNOUNCED = frozenset(("dialog", "alertdialog", "alert", "iframe", "img", "group", "deletion"))
_STATES = ("checked", "selected", "pressed", "expanded", "disabled", "invalid")


def _is_control(node: dict[str, Any]) -> bool:
    return "ref" in node and (node.get("role") in _CONTROLS or node.get("cursor") == "pointer")


def _walk(nodes: Sequence[Node]) -> Iterator[dict[str, Any]]:
    waiting = list(reversed(nodes))
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            yield node
            waiting += reversed(node.get("children", ()))


def _complete_links(nodes: Sequence[Node], base: str) -> None:
    """An address with a query counts as given by the page only if it is written out."""
    waiting = [(node, base) for node in nodes]
    while waiting:
        node, base = waiting.pop()
        if isinstance(node, dict):
            with contextlib.suppress(ValueError):
                base = urljoin(base, node.get("baseURI", ""))
                if "?" in node.get("url", ""):
                    node["url"] = urljoin(base, node["url"])
            waiting += ((child, base) for child in node.get("children", ()))


def _control(node: dict[str, Any], inside: str) -> str:
    role, name = node["role"] if node["role"] in _CONTROLS else "clickable", node.get("name", "")
    parts = [node["ref"], role, f'"{name}"' if name else ""]
    parts += [state if node[state] is True else f"{state}={node[state]}" for state in _STATES if node.get(state)]
    options = [it for it in _walk(node.get("children", ())) if it.get("role") == "option" and "ref" not in it]
    if options:
        shown = [it for number, it in enumerate(options) if number < MAX_OPTIONS or it.get("selected")]
        inside = " | ".join(f"{it.get('name', '')}{' (chosen)' if it.get('selected') else ''}" for it in shown)
        inside += f" | {len(options) - len(shown)} more" if len(shown) < len(options) else ""
    if inside and inside != name:
        parts.append(f"= {inside}" if role in ("textbox", "searchbox", "combobox", "spinbutton") else inside)
    elif node.get("placeholder"):
        parts.append(f"({node['placeholder']})")
    if len(url := node.get("url", "")) <= MAX_URL:
        parts.append(url)
    return f"[{' '.join(filter(None, parts))}]"


def _text(node: Node, depth: int) -> str:
    if isinstance(node, str):
        return node
    if depth > MAX_DEPTH:
        return "…"
    role, name, children = node.get("role"), node.get("name", ""), node.get("children", ())
    # A label's text stands beside its control, which has the same name.
    named = {child.get("name") for child in children if isinstance(child, dict) and _is_control(child)}
    parts = [_text(child, depth + 1) for child in children if not (isinstance(child, str) and child in named)]
    inside = " ".join(parts) or str(node.get("text", ""))
    if _is_control(node):
        return _control(node, " ".join(inside.split()))
    if role in _ANNOUNCED and (name or (inside and role != "group")):
        return f"\n({role}{f' {name}' if name else ''}) {inside}\n"
    if role == "row":
        return f"\n{' | '.join(' '.join(part.split()) for part in parts) or name}\n"
    if role == "heading":
        return f"\n{'#' * min(node.get('level', 1), 6)} {inside or name}\n"
    if role == "listitem":
        return f"\n- {inside.strip() or name}\n"
    return inside if role in _INLINE else f"\n{inside or name}\n"


def outline(nodes: Sequence[Node], url: str) -> list[str]:
    _complete_links(nodes, url)
    lines = (" ".join(line.split()) for line in "\n".join(_text(node, 0) for node in nodes).split("\n"))
    return [line for line in lines if line]


def plain_label(label: object) -> str:
    return " ".join(str(label).split()).strip(":*： ").casefold()


def reference_of(nodes: Sequence[Node], label: str) -> str:
    """The one control with this label, or else the one piece of text."""
    wanted = plain_label(label)
    found = [
        node
        for node in _walk(nodes)
        if "ref" in node
        and wanted
        and wanted in (plain_label(node.get(key, "")) for key in ("name", "text", "placeholder"))
    ]
    found = list(filter(_is_control, found)) or found
    if not found:
        raise YologateError(tr("The page has no control “{label}”. Read it, and give a reference.", label=label))
    if len(found) > 1:
        references = ", ".join(node["ref"] for node in found[:10])
        raise YologateError(tr("“{label}” could be any of {references}.", label=label, references=references))
    return str(found[0]["ref"])


class TextFields:
    """Corrects Playwright, which gives a password's text and leaves out that of some editors."""

    def __init__(self) -> None:
        # By page and reference. A password stays one when the page is made to show it.
        self._is_password: dict[tuple[Page, str], bool] = {}

    async def correct(self, page: Page, nodes: Sequence[Node]) -> None:
        fields = [it for it in _walk(nodes) if it.get("role") == "textbox" and "ref" in it]
        filled = [it for it in fields if it.get("text") or it.get("children")]
        empty = [it for it in fields if not (it.get("text") or it.get("children"))]
        await asyncio.gather(*(self._hide_password(page, it) for it in filled))
        if empty and await page.locator("[role=textbox]:not(input, textarea)").count():
            await asyncio.gather(*(_read_editor(page, it) for it in empty))

    async def _hide_password(self, page: Page, field: dict[str, Any]) -> None:
        if (key := (page, field["ref"])) not in self._is_password:
            with contextlib.suppress(Error):
                kind = await page.locator(f"aria-ref={field['ref']}").get_attribute("type")
                self._is_password[key] = (kind or "").lower() == "password"
        if self._is_password.get(key, True):
            field.update(text="(a password)", children=[])


async def _read_editor(page: Page, field: dict[str, Any]) -> None:
    with contextlib.suppress(Error):
        field["text"] = await page.locator(f"aria-ref={field['ref']}").inner_text()
