"""Credentials outside secret files reach the model by no route, and raise no question."""

import asyncio
import json
import subprocess
from pathlib import Path

import docx
import pytest

from tests.support.backends import on_walled_backends
from tests.support.chat import prose
from tests.support.credentials import made_up, pem
from yologate.approval.output_capture import LIVE_SECONDS, OutputCapture
from yologate.config.key_masking import MARK
from yologate.protocol.events import Output, Result
from yologate.workspace.redaction import Redactor

VALUE = "made-up-value-9d03b6f1"
KEY = pem("RSA PRIVATE KEY")
FILES = {
    ".npmrc": f"//host/:_authToken={VALUE}\n",
    "terraform.tfvars": f'region = "eu-west-1"\ndb_password = "{VALUE}"\n',
    "aws-prod.pem": KEY,
    "~/.bashrc": f"export STORE_KEY={VALUE}\n",
    "~/.m2/settings.xml": f"<server><id>a</id><password>{VALUE}</password></server>\n",
}


def save(chat, name, text):
    path = chat.root / Path(name).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def has_leaked(model, chat):
    seen = json.dumps(model.requests) + "".join(it.text for it in chat.of(Output))
    return any(secret in seen for secret in (VALUE[-12:], *(line[2:] for line in KEY.splitlines()[1:-2])))


def git(chat, script):
    subprocess.run(
        ["sh", "-ec", f"git init -q; git config user.name a; git config user.email a@b; {script}"],
        cwd=chat.root,
        check=True,
    )


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_read_and_searched_without_its_credential(name, use, chat, model):
    save(chat, name, FILES[name])
    assert MARK in use("read_file", path=name).output
    assert use("read_file", path=name, first_line=1 + (name == "aws-prod.pem"), lines=2).status == "ok"
    assert MARK in use("search_files", path=name, text=".+", regex=True).output
    for start in (VALUE[:9], KEY.splitlines()[2][:9]):
        assert use("search_files", path=name, text=start).output.startswith("[nothing found]")
    assert not has_leaked(model, chat)


@on_walled_backends
def test_commands_show_no_credential(backend, use, chat, model):
    git(chat, f"echo STORE_KEY={VALUE}x > .env; git add .; git commit -qm a; git rm -q .env; git commit -qm b")
    git(chat, f"git remote add origin https://me:{VALUE}y@host.invalid/a.git")
    assert f"-STORE_KEY={MARK}\n" in use("shell", command="git log -p --color").output.replace("\x1b[m", "")
    assert f"https://me:{MARK}@host.invalid" in use("shell", command="git remote -v").output
    for name, text in FILES.items():
        save(chat, name, text)
    for command in ("cat .npmrc *.tfvars *.pem", "sed -n 3,4p *.pem", "cut -d= -f2 .npmrc", "base64 .npmrc"):
        assert MARK in use("shell", command=command).output, command
    use("shell", command="cat ~/.m2/settings.xml")
    assert not has_leaked(model, chat)


def test_a_yes_shows_a_secret_that_only_git_still_has(chat):
    git(chat, f"echo STORE_KEY={VALUE} > .env; git add .; git commit -qm a; git rm -q .env; git commit -qm b")
    chat.answer(chat.say("!git show HEAD~:.env"), True)
    assert chat.of(Result)[-1].output == f"STORE_KEY={VALUE}\n"


def test_wranglers_variables_are_a_secret_file(chat):
    save(chat, ".dev.vars", f"STORE_KEY={VALUE}\n")
    assert chat.say("!cat .dev.vars").kinds == ["secret"]


def test_what_the_model_is_told_unasked_has_no_credential(chat, model):
    save(chat, "AGENTS.md", f"Deploy with STORE_KEY={VALUE} set.\n")
    git(chat, f"git add .; git commit -qm 'Use https://me:{VALUE}@host'")
    chat.say("hello")
    told = json.dumps(model.requests)
    assert (f"STORE_KEY={MARK} set" in told, f"me:{MARK}@host" in told, has_leaked(model, chat)) == (True, True, False)


def test_a_document_and_saved_output_have_no_credential(use, chat, model):
    document = docx.Document()
    document.add_paragraph(f"Password: {VALUE}")
    document.save(chat.root / "access.docx")
    assert f"Password: {MARK}" in use("read_file", path="access.docx").output
    save(chat, "long.log", f"token={VALUE}\n".join(["line\n" * 9000] * 2))
    use("shell", command="cat long.log")
    assert use("search_files", path="output-1.txt", text="token").output.endswith(f"token={MARK}")
    assert not has_leaked(model, chat)


def test_a_question_and_a_change_note_have_no_credential(chat, model):
    save(chat, "app.ini", f"{prose('a')}password = {VALUE}\nport = 1\n")
    ask = chat.say("!sed -i 's/= 1/= 2/; s/password/db_password/' app.ini")
    chat.answer(ask, True)
    chat.say("and?")
    shown = str([ask, chat.of(Result)])
    assert (f"db_password = {MARK}" in shown, VALUE in shown, has_leaked(model, chat)) == (True, False, False)


def test_what_the_user_types_is_sent_as_it_is(chat, model):
    chat.say(typed := made_up("Is ghp_{A36} the right form?"))
    assert typed in json.dumps(model.requests)


@pytest.mark.parametrize("cut", [5, 12, 14, 20, 30, 36])
def test_output_that_comes_in_two_parts(cut):
    text, live = f"db_password = {VALUE}\nPassword: ", []

    async def run():
        capture = OutputCapture(Redactor({}), live.append, shows_all=True)
        taken = []
        for part in (text[:cut], text[cut:]):
            capture.add(part.encode())
            await asyncio.sleep(LIVE_SECONDS * 1.2)
            taken.append(Redactor({}).redact(capture.take()[0]))
        return "".join(taken)

    told = asyncio.run(run())
    assert told == "".join(live) == text.replace(VALUE, MARK)


def test_what_the_conversation_came_up_with_is_not_hidden(use, chat):
    chat.say("The test user's is typed-by-me-41.")
    use("write_file", path="a", content=(fixture := 'password = "written-here-42"\n'))
    save(chat, "b", f"password=typed-by-me-41\ntoken={VALUE}\n")
    assert use("shell", command="cat a b").output == f"{fixture}password=typed-by-me-41\ntoken={MARK}\n"
    assert use("write_file", path="a", content="password = None\n").status == "ok"


def test_what_a_call_without_a_message_gave_is_not_hidden(use, chat):
    chat.say("!echo token=given-in-a-call-43 > a")
    assert use("read_file", path="a").output == "token=given-in-a-call-43\n"


@on_walled_backends
def test_a_token_that_was_just_issued_can_be_used_unseen(backend, use, chat, model):
    save(chat, "login.json", json.dumps({"token": VALUE}))
    assert MARK in use("shell", command="cat login.json").output
    use("shell", command="export T=$(cut -d'\"' -f4 login.json)")
    assert use("shell", command='grep -cF "\\"$T\\"" login.json').output == "1\n"
    assert not has_leaked(model, chat)
