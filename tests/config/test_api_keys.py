import gc

import pytest

from tests.support.secret_service import secret_service
from yologate.config.api_keys import keyring_problem, load_key, store_key
from yologate.protocol.errors import YologateError

HERE, THERE = "https://here.example", "https://there.example"


def test_each_endpoint_has_its_own_key(monkeypatch):
    with secret_service(monkeypatch) as collection:
        assert keyring_problem() == ""
        store_key("openai", HERE, "old")
        store_key("openai", HERE, "new")
        assert [load_key("openai", HERE), load_key("openai", THERE), load_key("anthropic", HERE)] == ["new", "", ""]
        assert [item.get_secret() for item in collection.get_all_items()] == [b"new"]


# The keyring library leaves its connection open when an unlock is dismissed.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_locked_keyring_stops_only_what_needs_it(monkeypatch):
    with secret_service(monkeypatch) as collection:
        store_key("openai", HERE, "key")
        collection.lock()
        assert load_key("openai", THERE) == ""
        with pytest.raises(YologateError, match=r"locked.*YOLOGATE_API_KEY"):
            load_key("openai", HERE)
        with pytest.raises(YologateError, match="locked"):
            store_key("openai", THERE, "key")
    gc.collect()


def test_with_no_keyring_a_plug_in_is_not_used_instead(monkeypatch):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
    assert load_key("openai", HERE) == ""
    with pytest.raises(YologateError, match=r"no keyring.*YOLOGATE_API_KEY"):
        store_key("openai", HERE, "key")
