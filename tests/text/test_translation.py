import ctypes
import json
import plistlib
import re
import string
import sys
from types import SimpleNamespace

import pytest

import yologate.config  # noqa: F401  It tells `tr` the system's languages.
from tests.support.sentences import find_sentences, read_source
from yologate.platform.folders import RESOURCES
from yologate.policy.consent.reader import read_consent
from yologate.text.translation import LANGUAGES, choose_language, current_language, tr, tr_count

every_language = pytest.mark.parametrize("language", [language for language in LANGUAGES if language != "en"])
# What the user has to type or look for letter by letter: commands, variables and shortcuts.
LITERAL = re.compile(
    r"/(?:yolo(?: task| \d+[mh])?|safe|undo(?: turn)?|redo|stop|retry|help)|YOLOGATE_[A-Z_]+|Ctrl\+[A-Z]"
)
# These particles change with the sound before them, which a placeholder does not give.
BROKEN_PARTICLE = re.compile(r"\}['”’]?(?:[은는이가을를와과로]|으로|라는|나\b)")


@pytest.fixture(scope="module")
def found():
    return find_sentences()


def catalogue(language):
    return json.loads((RESOURCES / "translations" / f"{language}.json").read_bytes())


def placeholders(text):
    return {field[1:] for field in string.Formatter().parse(text) if field[1] is not None}


def require_none(advice, lines):
    if lines:
        pytest.fail("\n".join([advice, *lines]), pytrace=False)


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


@every_language
def test_the_catalogue_holds_every_sentence_and_no_other(found, language):
    sentences, known = found[0], catalogue(language)
    add = [f"add     {quoted(text)}  ({path})" for text, path in sentences.items() if not known.get(text)]
    remove = [f"remove  {quoted(text)}" for text in known if text not in sentences]
    require_none(f"In resources/translations/{language}.json:", add + remove)


def test_every_sentence_can_be_found_without_running_it(found):
    require_none("Give tr a literal sentence, or a rule's reason, at:", found[1])


@pytest.mark.parametrize(
    "source",
    ['tr(f"{a}")', "tr(text)", 'tr("a" + b)', 'tr_count(n, "a", many)', "map(tr, texts)", "tr(effect.reason)", "tr()"],
)
def test_a_sentence_that_is_made_at_run_time_is_noticed(source):
    assert read_source(source)[1] == [1]


@every_language
def test_placeholders_and_commands_come_through_unchanged(language):
    differing = [
        f"{quoted(text)}: {quoted(translated)}"
        for text, translated in catalogue(language).items()
        if placeholders(text) != placeholders(translated)
        or set(LITERAL.findall(text)) != set(LITERAL.findall(translated))
    ]
    require_none(f"Make the placeholders and commands agree in {language}.json:", differing)


def test_no_korean_particle_depends_on_a_placeholder():
    broken = [text for text in catalogue("ko").values() if BROKEN_PARTICLE.search(text)]
    require_none("Put a noun between the placeholder and its particle:", broken)


@every_language
@pytest.mark.parametrize(
    "prompt", ["Type yes, or no with a reason if you like.", "The request is still waiting for a yes or a no."]
)
def test_the_words_that_a_prompt_offers_are_understood(language, prompt):
    offered = re.findall("['“](.+?)['”]", catalogue(language)[prompt])
    assert [read_consent(word).label for word in offered] == ["approve", "deny"]


def test_the_setting_wins_over_the_system_at_once(monkeypatch):
    monkeypatch.setenv("LANG", "ko_KR.UTF-8")
    said = []
    for language in ("zh", "system", "en"):
        choose_language(language)
        said.append((tr("Refuse"), tr_count(1200, "{count} file, {size}", "{count} files, {size}", size="1 B")))
    assert said == [("拒绝", "1,200 个文件，1 B"), ("거부", "파일 1,200개, 1 B"), ("Refuse", "1,200 files, 1 B")]


@pytest.mark.parametrize(
    ("variables", "language"),
    [
        ("LANG=ko_KR.UTF-8", "ko"),
        ("LANG=zh_TW.UTF-8", "zh"),
        ("LANG=kok_IN", "en"),
        ("LANG=C", "en"),
        ("LANG=ko_KR LC_MESSAGES=zh_CN", "zh"),
        ("LANG=ko_KR LC_MESSAGES=zh_CN LC_ALL=C", "en"),
        ("LANG=ko_KR LC_ALL= LANGUAGE=", "ko"),
        ("LANG=en_US LC_TIME=ko_KR", "en"),
        ("LANG=en_US LANGUAGE=fr:zh_CN:ko", "zh"),
        ("LANG=ko_KR LANGUAGE=en_GB:ko", "en"),
    ],
)
def test_it_follows_the_environment(monkeypatch, variables, language):
    for variable in variables.split():
        monkeypatch.setenv(*variable.split("="))
    assert current_language() == language


@pytest.mark.parametrize(
    ("listed", "language"), [(["ko-KR", "en-KR"], "ko"), (["ja-JP", "zh-Hans-CN"], "zh"), (["en-KR", "ko-KR"], "en")]
)
def test_it_follows_the_preferred_languages_of_macos(monkeypatch, home, listed, language):
    (folder := home / "Library" / "Preferences").mkdir(parents=True)
    preferences = {"AppleLanguages": listed, "AppleLocale": "ko_KR"}
    (folder / ".GlobalPreferences.plist").write_bytes(plistlib.dumps(preferences, fmt=plistlib.FMT_BINARY))
    monkeypatch.delenv("LANG")
    monkeypatch.setattr(sys, "platform", "darwin")
    assert current_language() == language


@pytest.mark.parametrize(("identifier", "language"), [(0x412, "ko"), (0x804, "zh"), (0x404, "zh"), (0x411, "en")])
def test_it_follows_the_display_language_of_windows(monkeypatch, identifier, language):
    kernel = SimpleNamespace(GetUserDefaultUILanguage=lambda: identifier)
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel), raising=False)
    monkeypatch.delenv("LANG")
    monkeypatch.setattr(sys, "platform", "win32")
    assert current_language() == language
