import itertools
import json

import pytest
import re2
from hypothesis import given
from hypothesis import strategies as st

from tests.support.credentials import labelled, made_up, pem
from yologate.config.credential_search import find_credentials, shapes_of
from yologate.config.credential_values import credential_rules
from yologate.config.key_masking import without_keys
from yologate.workspace.credential_shapes import lead_in
from yologate.workspace.redaction import Redactor

RULES = credential_rules()["shape"]
EXAMPLES = [example for rule in RULES for example in rule["match"] + rule["not_match"]]
SEEDS = 8
LABELS = ["RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "CERTIFICATE", "PUBLIC KEY"]


def streamed(text, size):
    redactor, shown, held, before = Redactor({}), "", "", ""
    for start in range(0, len(text), size):
        more, held = redactor.redact_stream(chunk := held + text[start : start + size], before)
        shown, before = shown + more, lead_in(before + chunk.removesuffix(held))
    return shown + redactor.redact(held, before)


def values_in(text):
    return [text[start:end] for start, end in find_credentials(text)]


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
    edges = [edge for span in find_credentials(text) for edge in span]
    assert edges == sorted(edges)
    assert all(value and "\n" not in value for value in values_in(text))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["reason"])
def test_hiding_twice_changes_nothing(rule):
    hidden = [without_keys(labelled(it)[0]) for it in rule["match"]]
    assert list(map(without_keys, hidden)) == hidden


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
def test_a_private_key_is_hidden_and_a_public_one_is_not(form):
    for seed, label, cut in itertools.product(range(SEEDS), LABELS, CUTS):
        part = "".join(pem(label, seed).splitlines(keepends=True)[CUTS[cut]])
        shown = without_keys(text := f"before\n{SHOWN_AS[form](part)}\nand after\n")
        if "PRIVATE" not in label:
            assert shown == text
        else:
            assert [line for line in body_of(part) if line[2:] in shown and len(line) > 5] == [], (seed, label, cut)
            assert (shown[:7], shown[-10:], shown.count("\n")) == ("before\n", "and after\n", text.count("\n"))


@pytest.mark.parametrize("form", list(SHOWN_AS)[:8])
def test_lines_from_the_middle_of_a_key_are_hidden(form):
    for seed in range(SEEDS):
        lines = body_of(pem("PRIVATE KEY", seed))[1:4]
        shown = without_keys(SHOWN_AS[form]("\n".join(lines)))
        assert [line for line in lines if line[2:] in shown] == []


@pytest.mark.parametrize("size", [1, 5, 23])
def test_a_stream_shows_only_the_start_of_a_credential_however_it_is_cut(size):
    wrong = []
    for text, values in map(labelled, EXAMPLES):
        shown = streamed(text, size)
        ends = [part for it in values for part in (it[-6:], it[len(it) // 2 :][:6]) if text.count(part) == 1]
        if any(it in shown for it in ends) or (not values and shown != text and "-----END" not in text):
            wrong.append(shown)
    assert wrong == []


@pytest.mark.parametrize("size", [1, 7, 100])
@pytest.mark.parametrize("label", LABELS)
def test_a_key_in_a_stream(label, size):
    text = pem(label, size)
    shown = streamed(text, size)
    assert [line for line in body_of(text) if line[4:] in shown] == ([] if "PRIVATE" in label else body_of(text))


def test_a_long_public_key_is_still_known_at_its_end():
    text = pem("PGP PUBLIC KEY BLOCK", size=20_000)
    assert streamed(text, 4000) == text


@pytest.mark.parametrize(
    "text",
    [
        "Password: ", "Enter the token:", "Continue? [y/N] ", "tests/test_tokens.py ....", "\r 45%|####  | 9/20",
        "Compiling", "Listening on http://localhost:3000", "Username for 'https://host': ",
        "Downloading package-1.2.3.tar.gz", "$ ",
    ],
)  # fmt: skip
def test_a_prompt_or_a_progress_line_is_not_held_back(text):
    assert Redactor({}).redact_stream(text) == (text, "")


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


def test_another_spelling_keeps_the_positions():
    assert [it for it, plain in credential_rules()["spellings"].items() if len(it) != len(plain)] == []
