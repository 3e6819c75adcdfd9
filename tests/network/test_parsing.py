import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yologate.network.addresses import is_own_port, is_private, looks_public, zone_of
from yologate.network.destination import Url
from yologate.network.dns import StandInDns
from yologate.network.effects import held_effect
from yologate.network.request import GatewayRequest


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("HTTP://Example.test.:80", "http://example.test/"),
        ("https://me:pw@example.test:8443?a=1#top", "https://example.test:8443/?a=1"),
        ("http://[::ffff:127.0.0.1]/a", "http://127.0.0.1/a"),
        ("http://[0::1]:81/", "http://[::1]:81/"),
    ],
)
def test_one_url_has_one_spelling(text, canonical):
    assert str(Url.parse(text)) == canonical


@given(st.text("ab1.:/@[]?#% \\"))
def test_a_url_means_the_same_once_written_out(text):
    with contextlib.suppress(ValueError):
        url = Url.parse(f"http://{text}")
        assert Url.parse(str(url)) == url


def test_private_addresses():
    assert all(
        map(is_private, ["10.1.2.3", "169.254.1.1", "::ffff:192.168.0.1", "fd00::1", "fe80::1", "::1", "0.0.0.0"])
    )
    assert not any(map(is_private, ["198.18.0.5", "203.0.113.5", "2001:db8::1", "example.test"]))


@pytest.mark.parametrize(
    ("host", "zone", "public"),
    [
        ("app.localhost", "loopback", False),
        ("::ffff:127.0.0.1", "loopback", False),
        ("192.168.0.1", "private", False),
        ("224.0.0.1", "private", False),
        ("198.18.0.5", "public", False),
        ("printer.local", "public", False),
        ("example.test", "public", True),
    ],
)
def test_the_zone_of_a_host(host, zone, public):
    assert (zone_of(host), looks_public(host)) == (zone, public)
    assert (is_own_port(f"{host}.", 7000, [7000]), is_own_port(host, 80, [7000])) == (zone != "public", False)


@given(st.binary(min_size=12))
def test_any_query_gets_a_reply(query):
    reply = StandInDns().answer(query)
    assert reply[:2] == query[:2]
    assert reply[2] & 0x80


@given(
    st.binary(min_size=1),
    st.sampled_from(
        ["application/x-www-form-urlencoded", "multipart/form-data; boundary=a", "multipart/form-data;\xff"]
    ),
    st.sampled_from(["gzip", ""]),
)
def test_any_body_can_be_shown(body, content_type, encoding):
    headers = {"content-type": content_type, "content-encoding": encoding}
    effect = held_effect(GatewayRequest("POST", Url.parse("http://a.test/"), headers, body, whole=True))
    assert effect.opens.requests[0].startswith("POST http://a.test/ sha256:")
