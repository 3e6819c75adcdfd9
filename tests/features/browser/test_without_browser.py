"""What needs no browser: the parsers, and the profile's file."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.secret_service import secret_service
from yologate.features.browser.page_outline import outline, reference_of
from yologate.features.browser.page_request import PageRequest, write_effect
from yologate.features.browser.profile import browser_folder, keep_changes, load_profile
from yologate.features.browser.typed_text import TypedText
from yologate.features.browser.websockets import read_frame
from yologate.network.destination import Url
from yologate.protocol.errors import YologateError

EMPTY = {"cookies": [], "origins": []}


def request(path="/", method="GET", body=b"", **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return PageRequest(method, Url.parse(f"https://shop.test{path}"), named, body, True)


def frame_of(data):
    async def read():
        reader = asyncio.StreamReader()
        reader.feed_data(data)
        reader.feed_eof()
        return await read_frame(reader)

    return asyncio.run(read())


@given(st.binary(max_size=300), st.binary(min_size=4, max_size=4))
def test_a_frame_is_unmasked(payload, mask):
    size = bytes([0x80 | len(payload)]) if len(payload) < 126 else b"\xfe" + len(payload).to_bytes(2)
    raw = b"\x82" + size + mask + bytes(it ^ mask[at % 4] for at, it in enumerate(payload))
    frame = frame_of(raw + b"next")
    assert (frame.payload, frame.raw) == (payload, raw)


def test_a_huge_frame_is_refused_before_it_is_read():
    with pytest.raises(ConnectionError):
        frame_of(b"\x82\xff" + b"\x7f" * 8)


@given(
    st.sampled_from(["application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=a", ""]),
    st.binary(min_size=1),
    st.sampled_from(["utf-16", "hex", "EUC-KR", "\0"]),
)
def test_any_body_can_be_shown(kind, body, charset):
    effect = write_effect(request("/a", "POST", body, content_type=kind, sec_fetch_mode="navigate"), True, charset)
    assert (effect.kind, bool(effect.fields or effect.text)) == ("form", True)


@pytest.mark.parametrize(
    ("typed", "path", "leaves"),
    [
        ("Ada Lovelace", "/s?q=ada+lovelace", False),
        ("Ada Lovelace", "/a-d-a-l-o-v-e-l-a-c-e", False),
        ("Ada Lovelace", "/s?q=Lovel", False),
        ("홍길동", "/s?q=%ED%99%8D%EA%B8%B8%EB%8F%99", False),
        ("1", "/s?q=1", False),
        ("1", "/logo/1.png", True),
        ("invoice", "/invoice?a=b&c=d", True),
        ("Ada Lovelace", "/logo/invoice.png", True),
    ],
)
def test_which_gets_leave_after_typing(typed, path, leaves):
    watch = TypedText()
    watch.learn(b"shop.test /s?q= <img src=/logo/1.png><a href='/invoice?a=b&amp;c=d'> abcdefghijklmnopqrstuvwxyz")
    watch.add(typed, ["shop.test"])
    assert leaves != (watch.is_shown_by(request(path)) or watch.could_hide_in(request(path)))


@pytest.mark.parametrize(
    ("path", "deletes"),
    [
        ("/items/7/delete", True),
        ("/delete.php?id=7", True),
        ("/admin.php?action=trash&post=7", True),
        ("/list?remove=a41f", True),
        ("/docs/operators/delete", False),
        ("/blog/2027/delete-old-files", False),
        ("/search?q=delete&page=2", False),
        ("/model/7", False),
    ],
)
def test_which_addresses_say_that_they_delete(path, deletes):
    assert request(path, sec_fetch_mode="navigate").says_it_deletes == deletes
    assert not request(path, sec_fetch_dest="image").says_it_deletes


def test_a_body_that_is_not_text_is_shown_by_its_size():
    assert write_effect(request("/a", "PUT", bytes(50_000)), False, "").text == "50.0 kB that is not text"


def test_a_label_that_fits_two_controls_is_not_guessed_at_and_depth_is_bounded():
    buttons = [{"role": "button", "name": "Delete", "ref": ref} for ref in ("e1", "e2")]
    with pytest.raises(YologateError, match="e1, e2"):
        reference_of(buttons, "delete")
    for _ in range(5000):
        buttons = [{"role": "generic", "children": buttons}]
    assert outline(buttons, "http://[bad") == ["…"]


def cookies(**values):
    return EMPTY | {"cookies": [{"domain": f"{site}.test", "name": "id", "value": it} for site, it in values.items()]}


def test_the_profile_is_sealed_and_keeps_only_what_changed_for_signed_in_sites(monkeypatch):
    with secret_service(monkeypatch):
        first = cookies(mail="first-token", shop="1")
        keep_changes(EMPTY, first, None)
        keep_changes(first, cookies(mail="newer-token", shop="1"), ())
        keep_changes(first, cookies(mail="first-token", tracker="1"), ())
        assert load_profile() == cookies(mail="newer-token")
    file = browser_folder() / "profile.json"
    assert (b"newer-token" in file.read_bytes(), file.stat().st_mode & 0o077) == (False, 0)


def test_the_first_format_opens_and_a_later_one_is_left_alone():
    file = browser_folder() / "profile.json"
    file.write_text(json.dumps({"version": 1, "sites": ["mail.test"], "plain": json.dumps(cookies(mail="1"))}))
    assert load_profile() == cookies(mail="1")
    file.write_text('{"version": 2}')
    with pytest.raises(YologateError, match="cannot be read"):
        keep_changes(EMPTY, cookies(mail="2"), None)
    assert file.read_text() == '{"version": 2}'
