import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yologate.config.credential_variables import STAND_IN, command_environment
from yologate.config.registry_logins import registry_logins

BASIC = "Basic " + base64.b64encode(b"me:p@ss").decode()
MAVEN = """<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
<servers><server><id>work</id><username>${env.WHO}</username><password>p@ss</password></server></servers>
<mirrors><mirror><id>work</id><url>https://r.test/a</url></mirror></mirrors></settings>"""
FILES = [
    (".npmrc", "//r.test/a:_authToken=${NPM_TOKEN}\n", "Bearer t0ken"),
    (".npmrc", f'//r.test/a:username = me\n//r.test/a:_password = "{base64.b64encode(b"p@ss").decode()}"\n', BASIC),
    (
        ".yarnrc.yml",
        'npmScopes:\n  a:\n    npmRegistryServer: "https://r.test/a"\n    npmAuthToken: t0ken\n',
        "Bearer t0ken",
    ),
    (".yarnrc.yml", 'npmRegistries:\n  "//r.test/a":\n    npmAuthIdent: "me:p@ss"\n', BASIC),
    (".config/pip/pip.conf", "[global]\n# https://x:y@old.test/\nindex-url = https://me:p%40ss@r.test/a\n", BASIC),
    (".config/uv/uv.toml", '[[index]]\nurl = "https://me:p%40ss@r.test/a"\n', BASIC),
    (".cargo/config.toml", '[registries.work]\nindex = "sparse+https://r.test/a"\n', "t0ken"),
    (".m2/settings.xml", MAVEN, BASIC),
    (".bundle/config", '---\nBUNDLE_HTTPS://R__TEST/A: "me:p%40ss"\nBUNDLE_PATH: "vendor"\n', BASIC),
]
VARIABLES = {"WHO": "me", "NPM_TOKEN": "t0ken", "CARGO_REGISTRIES_WORK_TOKEN": "t0ken"}


def found(home, name, content, environment=VARIABLES):
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    (home / name).write_bytes(content.encode())
    return [(login.url, login.authorization) for login in registry_logins(environment, [])]


@pytest.mark.parametrize(("name", "text", "header"), FILES)
def test_each_tools_settings_give_its_log_in_however_they_were_saved(home, name, text, header):
    for content in (text, "\ufeff" + text.replace("\n", "\r\n")):
        assert found(home, name, content) == [("https://r.test/a", header)]


def test_netrc_signs_in_only_to_a_registry(home):
    text = "machine r.test login me password p@ss\nmachine bank.test login me password other\n"
    assert found(home, ".netrc", text, {"GOPROXY": "https://r.test/a,direct"}) == [("https://r.test/a", BASIC)]


def test_a_token_goes_in_the_clear_only_to_a_registry_that_is_set_so(home):
    text = "registry=http://r.test:81/\n//r.test:81/:_authToken=one\n//r.test/:_authToken=two\n"
    assert found(home, ".npmrc", text) == [("http://r.test:81/", "Bearer one"), ("https://r.test/", "Bearer two")]


def test_a_command_gets_no_password_and_never_our_own_key(monkeypatch):
    monkeypatch.setenv("YOLOGATE_API_KEY", "our-own-key-123")
    given = {"PIP_INDEX_URL": "https://me:pass@r.test/a", "NPM_TOKEN": "t0ken", "OTHER_API_KEY": "our-own-key-123"}
    assert command_environment(given).items() >= {
        ("PIP_INDEX_URL", "https://r.test/a"),
        ("NPM_TOKEN", f"{STAND_IN}NPM_TOKEN"),
    }
    opened = command_environment(given, ["$NPM_TOKEN", "$OTHER_API_KEY"])
    assert (opened["NPM_TOKEN"], "OTHER_API_KEY" in opened) == ("t0ken", False)


def test_damaged_settings_give_no_error_and_no_unsendable_header(home):
    @given(st.sampled_from(FILES), st.integers(0, 200), st.text(max_size=6))
    def check(file, at, noise):
        name, text, _ = file
        assert all(
            header.isascii() and header.isprintable() for _, header in found(home, name, text[:at] + noise + text[at:])
        )

    check()
