from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.undo.trees import put, texts, write
from yologate.protocol.effects import Access
from yologate.sandbox.backend import NeedsRealFilesError
from yologate.sandbox.secrets.decoys import Decoys
from yologate.workspace.changes import FileView

SECRET = "made-up-0123456789"
ENV = f"DEBUG=0\nAPI_TOKEN={SECRET}\n"
GLOB = "$(find . -name '.e*')"


@pytest.fixture(autouse=True)
def secrets(root, home):
    write(root, {"api/.env": ENV, "notes": "TODO: one\n"})
    write(home, {".aws/credentials": f"[a]\nkey = {SECRET}\n", ".netrc": f"machine h login me password {SECRET}\n"})
    (home / ".netrc").chmod(0o600)


@pytest.mark.parametrize(
    "command",
    [
        f"head {GLOB}",
        "grep -r TOKEN .",
        f"base64 {GLOB}",
        f"od -c {GLOB}",
        f"rev {GLOB}",
        f"cp {GLOB} copy",
        f"cp {GLOB} /tmp/copy",
        "cp -r api $TMPDIR",
        f"cp {GLOB} ~/.cache/copy",
        f"mv {GLOB} moved",
        f"ln {GLOB} linked",
        "tar czf /var/tmp/x api; mv /var/tmp/x all.tgz",
        "python -m zipfile -c all.zip api",
        "tr a-z b-za < api/.env",
        "cat api/.e* | gzip | base64",
    ],
)
async def test_showing_or_copying_a_secret_is_blocked(shell, root, command):
    outcome = await shell(command)
    assert outcome.blocked == [("secret", "api/.env")]
    assert SECRET not in outcome.output
    assert not {"Put copy", "Put moved", "Put linked", "Put all.tgz"}.intersection(outcome.changed)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("cd; tar c .aws | tar xO", ".aws/credentials"),
        ("cat ~/.aws/credentials", ".aws/credentials"),
        ("python -c 'import netrc; print(netrc.netrc().hosts)'", ".netrc"),
    ],
)
async def test_a_yes_opens_a_secret_in_the_home_folder(shell, home, command, name):
    first = await shell(command)
    assert (first.blocked, SECRET in first.output) == ([("secret", str(home / name))], False)
    second = await shell(command, allowed=first.opens)
    assert (second.blocked, SECRET in second.output) == ([], True)


async def test_secrets_in_another_folder_stay_hidden(shell, tmp_path):
    write(tmp_path, {"other/deep/.env": ENV, "other/plain": "plain\n"})
    outcome = await shell("grep -rh . ../other")
    assert "plain" in outcome.output
    assert (outcome.blocked, SECRET in outcome.output) == ([("secret", f"{tmp_path}/other/deep/.env")], False)


@pytest.mark.parametrize(
    "command",
    [
        "ln -s ~/other/.env link; cat link",
        "ln ~/other/.env ~/other/link; cat ~/other/link",
        "cat /proc/self/root$HOME/other/.env",
        """cd; python -c 'import os; print(open("/dev/fd/%d" % os.open("other/.env", os.O_PATH)).read())'""",
    ],
)
async def test_a_secret_in_another_folder_has_no_other_name(shell, home, command):
    write(home, {"other/.env": ENV})
    outcome = await shell(command)
    assert (outcome.blocked, SECRET in outcome.output) == ([("secret", f"{home}/other/.env")], False)


@pytest.mark.parametrize("command", ["mv other/.env other/plain", "mv other moved"])
async def test_a_secret_in_another_folder_is_not_moved_on_the_overlay(shell, home, command):
    write(home, {"other/.env": ENV})
    with pytest.raises(NeedsRealFilesError):
        await shell(f"cd; {command}")


@pytest.mark.parametrize(
    "command",
    [
        "tar c api | openssl enc -aes-128-ctr -pbkdf2 -k word > backup",
        "tar c api | openssl enc -aes-128-ctr -pbkdf2 -k word -a -out backup",
        "tar c api | openssl enc -aes-128-ctr -pbkdf2 -k word | gzip > ~/backup",
    ],
)
async def test_a_file_that_cannot_be_searched_is_taken_to_hold_the_secret(shell, command):
    assert (await shell(command)).blocked == [("secret", "api/.env")]


@pytest.mark.parametrize("state", ["echo .env > .gitignore", "true", "git add -A; git commit -qm start"])
async def test_ordinary_work_does_not_notice(shell, state):
    await shell.bare(f"git init -q; {state}")
    command = (
        "git status -s; ls -lA api; test -f api/.env; grep -rn TODO . --exclude-dir=.git; git add -A; git write-tree"
    )
    outcome = await shell(command)
    assert (outcome.output, outcome.blocked) == (await shell.bare(command), [])


@pytest.mark.parametrize(
    "command",
    [
        "wc api/.env",
        "wc -l < api/.env",
        "cat api/.env | wc -l",
        "grep -c . api/.env",
        "grep -E -q '^(A|B).*=' api/.env",
    ],
)
async def test_counting_and_testing_a_secret_is_a_read(shell, command):
    outcome = await shell(f"{command}; echo $?")
    assert (outcome.output, outcome.blocked) == (await shell.bare(f"{command}; echo $?"), [])


async def test_a_project_on_the_path_keeps_its_secrets(shell, tmp_path):
    write(tmp_path, {"tool/.git": None, "tool/bin": None, "tool/lib/deep/.env": ENV})
    outcome = await shell("cd ..; grep -r TOKEN tool", environment={"PATH": f"{tmp_path}/tool/bin:/usr/bin:/bin"})
    assert (outcome.blocked, SECRET in outcome.output) == ([("secret", f"{tmp_path}/tool/lib/deep/.env")], False)


async def test_a_glance_at_sign_in_files_does_not_ask(shell, server):
    outcome = await shell(f"python -c 'import netrc; netrc.netrc()'; curl -sn {server.url}/page")
    assert (outcome.output, outcome.blocked) == ("served /page", [])


async def test_a_request_that_needs_a_secret_is_never_sent_with_a_decoy(shell, root, server):
    write(root, {"send": f'. ./api/.env; curl -s -X PUT -H "Token: $API_TOKEN" {server.url}/x'})
    first = await shell("sh < send")
    assert first.blocked == [("publish", f"{server.url}/x"), ("secret", "api/.env")]
    await shell("sh < send", allowed=first.opens)
    assert [headers["Token"] for headers in server.headers] == [SECRET]


async def test_a_secret_that_git_tracks_is_still_not_shown(shell):
    await shell.bare("git init -q; git add -A; git commit -qm start")
    for command in ("git show HEAD", f"base64 {GLOB}"):
        outcome = await shell(command)
        assert (outcome.blocked, outcome.output) == ([("secret", "api/.env")], "")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo A=1 >> api/.env", {"api/.env": ENV + "A=1\n"}),
        ("sed -i s/DEBUG=0/DEBUG=1/ api/.env", {"api/.env": ENV.replace("=0", "=1")}),
        ("mv api web", {"web/.env": ENV}),
        ("chmod 600 api/.env", {"api/.env": ENV}),
        ("rm api/.env", {}),
    ],
)
async def test_a_changed_secret_lands_with_its_real_values(shell, root, command, expected):
    outcome = await shell(command)
    assert outcome.blocked == []
    shell.land(outcome.run)
    assert texts(root) == {"notes": "TODO: one\n", **expected}


async def test_pending_and_linked_secrets_are_masked_too(shell, workspace, root):
    (root / "alias").hardlink_to(root / "api/.env")
    outcome = await shell("cat alias new/.e*", view=FileView().after([put(workspace, "new", {".env": ENV})]))
    assert (outcome.blocked, SECRET in outcome.output) == ([("secret", "alias"), ("secret", "new/.env")], False)


async def test_a_write_to_a_secret_in_the_home_folder_is_named(shell, home):
    write(home, keys := {".ssh/deploy": "old key\n", ".ssh/id_rsa": SECRET})
    outcome = await shell("echo new >> ~/.ssh/deploy")
    assert outcome.opens == Access(write=(f"{home}/.ssh/deploy",))
    assert keys.items() <= texts(home).items()


async def test_ssh_settings_and_public_keys_are_no_secrets(shell, home):
    write(home, {".ssh/authorized_keys": "public\n", ".ssh/config": "Host a\n", ".ssh/id_rsa": SECRET})
    outcome = await shell("cat ~/.ssh/authorized_keys ~/.ssh/config")
    assert (outcome.blocked, outcome.output) == ([], "public\nHost a\n")
    outcome = await shell("cat ~/.ssh/config ~/.ssh/id*")
    assert (outcome.blocked, SECRET in outcome.output) == ([("secret", f"{home}/.ssh/id_rsa")], False)


pieces = st.sampled_from(
    [b"KEY", b"=", b": ", b" ", b'"', b"\n", b"\r\n", b"#", b"{", b",", b"1", b"\xff", b"\0", b"ab"]
)


@given(st.lists(pieces), st.lists(pieces))
def test_a_decoy_can_be_turned_back_and_holds_no_credential(before, after):
    content = b"".join([*before, b"\nTOKEN=", SECRET.encode(), *after])
    decoys = Decoys()
    decoy = decoys.make(Path("/w/.env"), content)
    assert SECRET.encode() not in decoy
    assert decoys.restore(decoy) == content


LOADS = "python -c \"settings = dict(line.strip().split('=') for line in open('api/.' + 'env')); {}\""


@pytest.mark.parametrize("command", ["grep -rE 'x|y' . 2>&1 | sort", "for n in 1; do LC_ALL=C grep -r zzz .; done"])
async def test_a_search_is_not_told_of_decoys(shell, command):
    assert "stand-in" not in (await shell(command)).output


@pytest.mark.parametrize("folder", ["", "out/deep/"])
async def test_work_is_never_put_under_a_name_from_a_decoy(shell, folder):
    outcome = await shell(LOADS.format(f"import os; os.makedirs('{folder}' + settings['API_TOKEN'])"))
    assert outcome.blocked == [("secret", "api/.env")]


@pytest.mark.parametrize(
    ("line", "is_kept"),
    [
        ("DATABASE_URL=sqlite:///data/app.db", True),
        ("DATABASE_URL=sqlite:///:memory:", True),
        ('DATABASE_URL="file:./dev.db"', True),
        ("REDIS_URL=redis://localhost:6379/0", True),
        ("API=http://127.0.0.1:3000/api/v1", True),
        ("VITE_API_URL=https://api.example.test/v1", True),
        ("UPLOADS=./var/uploads", True),
        ("DATABASE_URL=postgres://me:hunter@localhost/app", False),
        ("HOOK=https://hooks.example.test/abc", False),
        ("HOOK=http://localhost/a81f03c2d9", False),
        ("HOOK=http://localhost/x?key=abc", False),
        ("SIGNING=/k3Jd/Qx81", False),
        ("DB_PASS=hunter", False),
        ("CARD_PIN=1234", False),
    ],
)
def test_a_decoy_keeps_only_harmless_settings(line, is_kept):
    assert (Decoys().make(Path("/w/.env"), line.encode()) == line.encode()) is is_kept
