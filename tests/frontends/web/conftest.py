import contextlib

import pytest

from tests.support.web_page import WebPage, chromium, sign_in_address


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def open_page(browser, chat):
    with contextlib.ExitStack() as pages:

        def open_one(conversation=chat.id, **options):
            page = WebPage(browser, sign_in_address(chat.link), conversation, **options)
            return pages.enter_context(contextlib.closing(page))

        yield open_one
