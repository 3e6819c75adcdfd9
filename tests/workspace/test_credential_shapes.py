import json
import subprocess

import pytest
import re2
from hypothesis import given
from hypothesis import strategies as st

from tests.support.credentials import labelled, made_up
from yologate.config.credential_search import shapes_of
from yologate.config.credential_values import credential_rules
from yologate.config.key_masking import without_keys
from yologate.workspace.credential_shapes import credential_spans

RULES = credential_rules()["shape"]
EXAMPLES = [example for rule in RULES for example in rule["match"] + rule["not_match"]]


def values_in(text):
    return [text[start:end] for start, end in credential_spans(text)]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["reason"])
def test_each_shape_holds_for_its_examples(rule):
    assert [it for it in rule["match"] if values_in(labelled(it)[0]) != labelled(it)[1] or "«" not in it] == []
    assert [it for it in rule["not_match"] if values_in(made_up(it))] == []
    texts = [labelled(it)[0] for it in rule["match"]]
    assert [it.pattern for it in shapes_of(rule) if not any(re2.search(it.pattern, text) for text in texts)] == []


@given(
    st.lists(st.sampled_from(EXAMPLES).map(lambda it: labelled(it)[0]) | st.text(max_size=5), max_size=6).map("".join)
)
def test_spans_are_in_order_and_within_lines(text):
    edges = [edge for span in credential_spans(text) for edge in span]
    assert edges == sorted(edges)
    assert all(value and "\n" not in value for value in values_in(text))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["reason"])
def test_hiding_twice_changes_nothing(rule):
    hidden = [without_keys(labelled(it)[0]) for it in rule["match"]]
    assert list(map(without_keys, hidden)) == hidden


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    script = """
        openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout pkcs8 -out certificate
        openssl rsa -in pkcs8 -traditional -aes128 -passout pass:made-up -out encrypted
        openssl rsa -in pkcs8 -pubout -out public
        openssl ecparam -name prime256v1 -genkey -noout -out curve
    """
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)
    return {path.name: path.read_text() for path in folder.iterdir()}


def prefixed(form):
    return lambda text: "".join(form.format(number, line) for number, line in enumerate(text.splitlines(), 1))


SHOWN_AS = {
    "as it is": str,
    "CRLF": prefixed("{1}\r\n"),
    "added": prefixed("+{1}\n"),
    "removed in colour": prefixed("\x1b[31m-{1}\x1b[m\n"),
    "numbered": prefixed("{0:6}\t{1}\n"),
    "grep": prefixed("deploy/aws-prod.pem:{0}:{1}\n"),
    "grep's context": prefixed("deploy/aws-prod.pem-{0}-{1}\n"),
    "indented": prefixed("    {1}\n"),
    "in source code": prefixed('  "{1}\\n" +\n'),
    "JSON": lambda text: json.dumps({"pem": text}),
    "JSON in JSON": lambda text: json.dumps(json.dumps({"pem": text})),
    "on one line": lambda text: text.replace("\n", " "),
}
CUTS = {"whole": slice(None), "head": slice(-2), "tail": slice(-3, None)}


def body_of(key):
    return [line for line in key.splitlines() if line and " " not in line]


@pytest.mark.parametrize("form", SHOWN_AS)
def test_a_private_key_is_hidden_and_a_public_one_is_not(form, keys):
    for name, key in keys.items():
        for cut in CUTS.values():
            part = "".join(key.splitlines(keepends=True)[cut])
            shown = without_keys(text := f"before\n{SHOWN_AS[form](part)}\nand after\n")
            if name in ("certificate", "public"):
                assert shown == text
            else:
                assert [line for line in body_of(part) if line[2:] in shown and len(line) > 5] == [], (name, cut)
                assert (shown[:7], shown[-10:], shown.count("\n")) == ("before\n", "and after\n", text.count("\n"))


@pytest.mark.parametrize("form", list(SHOWN_AS)[:8])
def test_lines_from_the_middle_of_a_key_are_hidden(form, keys):
    lines = body_of(keys["pkcs8"])[4:9]
    shown = without_keys(SHOWN_AS[form]("\n".join(lines)))
    assert [line for line in lines if line[2:] in shown] == []


@pytest.mark.parametrize(
    "template",
    [
        "-----BEGIN OPENSSH PRIVATE{} KEY-----\n«made-up-key-body»\n-----END OPENSSH PRIVATE{} KEY-----\n",
        "-----BEGIN PGP PRIVATE{} KEY BLOCK-----\n\n«{A76}»\n«{A18}==»\n={A4}\n-----END PGP PRIVATE{} KEY BLOCK-----",
        'START = "-----BEGIN PRIVATE{} KEY-----"\nif found:\n    pass\nEND = "-----END PRIVATE{} KEY-----"\n',
        "-----BEGIN PRIVATE{} KEY-----\n...\n-----END PRIVATE{} KEY-----\ncommit {H40}\n",
    ],
)
def test_only_a_keys_body_is_hidden(template):
    text, values = labelled(template)
    assert values_in(text) == values
