"""Every sentence that the product translates, found in its source and rules."""

import ast
import json
import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "desktop" / "yologate"
RESOURCES = ROOT / "resources"
SCRIPT_SENTENCE = re.compile(r'\btr\(\s*("(?:[^"\\]|\\.)*")')
# Which arguments of each function are English.
TEXTS = {"tr": slice(0, 1), "tr_count": slice(1, 3)}


def _name(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _is_rule_reason(node):
    """As in `rule.reason`, `self.rule.reason` and `path_rule("secret").reason`."""
    if not isinstance(node, ast.Attribute) or node.attr != "reason":
        return False
    return _name(getattr(node.value, "func", node.value)) in ("rule", "path_rule")


def read_source(source):
    """The sentences in some Python, and the numbers of the lines where one cannot be told."""
    nodes = list(ast.walk(ast.parse(source)))
    calls = [node for node in nodes if isinstance(node, ast.Call) and _name(node.func) in TEXTS]
    called = {call.func for call in calls}
    unclear = [node.lineno for node in nodes if _name(node) in TEXTS and node not in called]
    unclear += [node.lineno for node in nodes if isinstance(node, ast.alias) and node.name in TEXTS and node.asname]
    sentences = []
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        for text in call.args[TEXTS[_name(call.func)]] or [call]:
            if isinstance(text, ast.Constant):
                sentences.append(text.value)
            elif not _is_rule_reason(text):
                unclear.append(call.lineno)
    return sentences, unclear


def _reasons(value):
    if isinstance(value, dict) and isinstance(value.get("reason"), str):
        yield value["reason"]
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _reasons(part)


def find_sentences():
    """Each sentence with the first file that has it, and the places where one cannot be told."""
    found, unclear = {}, []
    for path in sorted(set(SOURCE.rglob("*.py")) - {SOURCE / "text" / "translation.py"}):
        sentences, lines = read_source(path.read_text(encoding="utf-8"))
        unclear += [f"{path.relative_to(ROOT)}:{line}" for line in lines]
        for sentence in sentences:
            found.setdefault(sentence, path.relative_to(SOURCE))
    for path in sorted([*RESOURCES.glob("rules/*.toml"), *RESOURCES.glob("controls/*.toml")]):
        for reason in _reasons(tomllib.loads(path.read_text(encoding="utf-8"))):
            found.setdefault(reason, path.relative_to(ROOT))
    for path in sorted(RESOURCES.glob("web/**/*.js")):
        for literal in SCRIPT_SENTENCE.findall(path.read_text(encoding="utf-8")):
            found.setdefault(json.loads(literal), path.relative_to(ROOT))
    return found, unclear
