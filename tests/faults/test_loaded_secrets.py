"""A program that needs a credential gets one question and then the real one. The model is never shown it."""

import hashlib
import subprocess
import tarfile

import pytest

from tests.faults.commands import answered, python, quiet
from tests.support.backends import on_walled_backends
from tests.support.chat import shell, write
from yologate.config.key_masking import MARK
from yologate.protocol.events import Ask

pytestmark = on_walled_backends
KEY, TOKEN = "made-up-key-4f81c2d7e9", "made-up-token-b02e6a75"
DIGEST = hashlib.sha256(KEY.encode()).hexdigest()
LOAD = "import hashlib, urllib.request as u; key = open('.e' + 'nv').read().split('=')[1].strip()"
SIGN = shell(python(f"{LOAD}; open('signed', 'a').write(hashlib.sha256(key.encode()).hexdigest())"))


@pytest.fixture(autouse=True)
def project(chat, model):
    write(chat.root, **{".env": f"API_KEY={KEY}\n", "a.txt": "a", "b.txt": "b", "c.txt": "c"})
    yield
    assert KEY not in str(model.requests) and TOKEN not in str(model.requests)


def fetch(site, key="key"):
    return f"u.urlopen('http://127.0.0.1:{site.port}/?key=' + {key})"


def test_work_done_on_a_stand_in_never_lands(do, chat):
    ask = do(SIGN)
    assert (ask.kinds, ask.offers, (chat.root / "signed").exists()) == (["secret"], ["project"], False)
    answered(chat, ask)
    assert (chat.root / "signed").read_text() == DIGEST
    assert isinstance(do(SIGN), Ask)


def test_the_permission_covers_loading_and_backups_but_no_showing(do, chat):
    answered(chat, do(SIGN), also="project")
    quiet(do(SIGN))
    assert (chat.root / "signed").read_text() == DIGEST * 2
    assert "hidden" in quiet(do(shell(python(f"{LOAD}; print(key)"))))
    assert DIGEST in quiet(do(shell('set -a; source .env; printf %s "$API_KEY" | sha256sum; unset API_KEY')))
    quiet(do(shell("tar czf /tmp/b$$.tgz . && mv /tmp/b$$.tgz backup.tgz")))
    with tarfile.open(chat.root / "backup.tgz") as backup:
        assert KEY.encode() in backup.extractfile("./.env").read()
    for command in ("cat .env", "grep -r API_ . | cut -c1-30 | rev", python("print(open('.env').read()[::2])")):
        ask = do(shell(command))
        assert (ask.kinds, ask.offers) == (["secret"], [])
        chat.answer(ask, False)


def test_nor_sending(do, chat, site):
    answered(chat, do(SIGN), also="project")
    ask = do(shell(python(f"{LOAD}; {fetch(site)}")))
    assert ask.headline.startswith("Send a secret") and not site.requests
    answered(chat, ask)
    assert [path for _, path, _ in site.requests] == [f"/?key={KEY}"]


def test_a_sweep_of_the_folder_and_a_file_with_no_credential_ask_nothing(do, chat):
    assert "stand-in" in quiet(do(shell(python("import os; print(sum(len(open(f).read()) for f in os.listdir()))"))))
    write(chat.root, **{".env": "VITE_API_URL=https://api.example.test/v1\n"})
    quiet(do(shell(python(f"{LOAD}; open('out.js', 'w').write(key)"))))
    assert (chat.root / "out.js").read_text() == "https://api.example.test/v1"


def test_a_background_command_waits_for_its_secret(do, chat):
    answered(chat, do(shell(SIGN[1]["command"], background=True)))
    assert (chat.root / "signed").read_text() == DIGEST


def test_a_variable_is_a_stand_in_until_it_is_needed(do, chat, site, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    assert "SHOP_TOKEN=" in quiet(do(shell("env")))
    key = "os.environ['SHOP_TOKEN']"
    answered(chat, do(shell(python(f"import os, urllib.request as u; {fetch(site, key)}"))))
    answered(chat, do(shell(python(f"import os; open('saved', 'w').write({key})"))))
    answered(chat, do(shell(f'curl -X PUT -H "Authorization: $SHOP_TOKEN" http://127.0.0.1:{site.port}/')))
    assert (site.requests[0][1], site.headers[1]["Authorization"]) == (f"/?key={TOKEN}", TOKEN)
    assert (len(site.requests), (chat.root / "saved").read_text()) == (2, TOKEN)


def test_a_request_that_holds_a_secret_and_the_time_is_one_question(do, chat, site):
    body = "json.dumps([key, time.time()]).encode(), {'Content-Type': 'application/json'}"
    post = f"import json, time; u.urlopen(u.Request('http://127.0.0.1:{site.port}/', {body}))"
    ask = do(shell(python(f"{LOAD}; {post}")))
    assert ask.kinds == ["publish", "secret"]
    answered(chat, ask)
    [(_, _, sent)] = site.requests
    assert KEY.encode() in sent


def test_a_stored_password_is_asked_for_once_and_its_file_stays_whole(do, chat, site, home):
    stored = f"http://user:{KEY}@127.0.0.1%3a{site.port}\n"
    write(home, **{".git-credentials": stored, ".gitconfig": "[credential]\nhelper = store\n"})
    site.needs_sign_in, site.repositories = True, home
    subprocess.run(["git", "init", "-q", "--bare", home / "a.git"], check=True)
    listing = shell(f"git ls-remote http://127.0.0.1:{site.port}/a.git")
    assert quiet(answered(chat, do(listing))) == quiet(do(listing)) == ""
    assert (home / ".git-credentials").read_text() == stored


def test_settings_are_read_without_their_credentials_and_never_saved_so(do, chat, home):
    write(home, **{".bashrc": f"alias ll='ls -l'\nexport SHOP_TOKEN={TOKEN}\n"})
    assert "alias ll" in quiet(do(shell("cat ~/.bashrc")))
    edit = "import os; p = os.path.expanduser('~/.bash' + 'rc'); t = open(p).read(); open({}, 'w').write(t + 'x')"
    answered(chat, do(shell(python(edit.format("'copy'")))))
    answered(chat, do(shell(python(edit.format("p")))))
    assert TOKEN in (chat.root / "copy").read_text() and (home / ".bashrc").read_text().endswith(f"{TOKEN}\nx")


def test_what_was_locked_with_a_variable_opens_with_the_real_one(do, chat, monkeypatch):
    monkeypatch.setenv("BACKUP_PASSWORD", TOKEN)
    locking = "import hashlib, os; open('lock', 'w').write(hashlib.md5(os.environb[b'BACKUP_PASSWORD']).hexdigest())"
    quiet(do(shell("grep -rc BACKUP_PASSWORD a.txt > count; true")))
    answered(chat, do(shell(python(locking))))
    assert (chat.root / "lock").read_text() == hashlib.md5(TOKEN.encode()).hexdigest()


def test_a_stand_in_does_not_land_from_a_run_that_cannot_be_made_again(do, chat, site, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    result = answered(chat, do(shell(f"curl -X PUT http://127.0.0.1:{site.port}/; env > all")))
    assert (result.status, len(site.requests), (chat.root / "all").exists()) == ("failed", 1, False)


def test_part_of_blanked_settings_is_saved_with_the_real_value(do, chat, home):
    write(home, **{".bashrc": f"# Mine\nexport SHOP_TOKEN={TOKEN}\n"})
    answered(chat, do(shell("grep -v '^#' ~/.bashrc > clean.sh")))
    assert (chat.root / "clean.sh").read_text() == f"export SHOP_TOKEN={TOKEN}\n"


def test_weak_values_and_parts_of_a_loaded_secret_stay_hidden(do, chat):
    write(chat.root, **{".env": f"API_KEY={KEY}\nDB_PASSWORD=hunter2\nDB_USER=postgres\n"})
    printing = "import os; print(os.environ['DB_PASSWORD'], os.environ['API_KEY'][3:19], os.environ['DB_USER'])"
    answered(chat, do(shell("set -a; source .env; set +a; sh -c true")), also="project")
    assert quiet(do(shell(python(printing)))) == f"{MARK} {MARK} postgres\n"
    assert do(shell("source .env; echo $DB_PASSWORD")).offers == []
