"""Corrects what Playwright says of text fields: it gives a password's text, and leaves out that of some editors."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Any

from playwright.async_api import Error, Page

from yologate.features.browser.page_outline import Node, text_fields


class TextFields:
    def __init__(self) -> None:
        # By page and reference. A password stays one when the page is made to show it.
        self._is_password: dict[tuple[Page, str], bool] = {}

    async def correct(self, page: Page, nodes: Sequence[Node]) -> None:
        fields = text_fields(nodes)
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
