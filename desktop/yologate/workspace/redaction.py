"""Keeps credentials out of text: the values in secret files by whatever route they got there, and others by shape."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from yologate.config.credential_search import Span, find_credentials, merged, replaced
from yologate.config.credential_variables import withheld_variables
from yologate.config.key_masking import MARK, MIN_KEY_LENGTH, known_keys
from yologate.platform.folders import home_folder
from yologate.workspace.credential_shapes import LONGEST_SECRET, unfinished_start
from yologate.workspace.encoded_secrets import disguises
from yologate.workspace.secret_files import secret_files, settings_files
from yologate.workspace.secret_values import (
    MIN_WORD_LENGTH,
    passwords_in_addresses,
    recognisable_forms,
    secret_values,
    shaped_values,
)
from yologate.workspace.sensitive_paths import is_secret, path_rules
from yologate.workspace.workspace import Workspace

MAX_FILE_BYTES = 256_000
MAX_SETTINGS_FILES = 100
# Of a folder that the user allowed to be read.
MAX_ALLOWED_FILES = 200


def _text_of(path: Path) -> str:
    try:
        if os.path.isfile(path):
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(MAX_FILE_BYTES)
    except OSError:
        pass
    return ""


@functools.lru_cache(maxsize=1024)
def _values_in(path: Path, changed: int, is_settings: bool) -> frozenset[str]:
    text = _text_of(path)
    if not is_settings:
        return frozenset(recognisable_forms(text, set(secret_values(text))))
    long = (value.encode() for value in shaped_values(text) if len(value) >= MIN_WORD_LENGTH)
    return frozenset(form.decode(errors="replace") for value in long for form in disguises(value))


def _values_by_file(paths: Iterable[Path], is_settings: bool) -> Iterator[tuple[str, Path]]:
    for path in paths:
        try:
            changed = os.stat(path).st_ctime_ns
        except OSError:
            continue
        yield from ((value, path) for value in _values_in(path, changed, is_settings))


def _places(values: Iterable[str], text: str) -> Iterator[Span]:
    for value in filter(None, values):
        end = 0
        while (start := text.find(value, end)) >= 0:
            yield start, (end := start + len(value))


@dataclasses.dataclass(frozen=True, repr=False)
class Redactor:
    # Each value, with the secret files that hold it.
    sources: dict[str, list[Path]]
    # The credentials in tools' settings. Like those that are known by shape, they are never asked about.
    in_settings: frozenset[str] = frozenset()
    # Each tells of such a credential whether the reader may see it.
    exemptions: tuple[Callable[[str], bool], ...] = ()
    workspace: Workspace | None = None

    @classmethod
    def of(cls, workspace: Workspace, environment: Mapping[str, str]) -> "Redactor":
        # A password in an address such as DATABASE_URL is the command's to use, but not the model's to see.
        passwords = (it for value in environment.values() if "@" in value for it in passwords_in_addresses(value))
        variables = (it for it in withheld_variables(environment).values() if len(it) >= MIN_KEY_LENGTH)
        sources: dict[str, list[Path]] = {value: [] for value in (*passwords, *variables, *known_keys())}
        home, rules = home_folder(), path_rules()
        secrets = [*(home / name for name in rules["secret"]["in_home"]), *secret_files(workspace)]
        for value, path in _values_by_file(secrets, is_settings=False):
            sources.setdefault(value, []).append(path)
        settings = [home / name for name in rules["settings"]["in_home"]]
        settings += settings_files(workspace)[:MAX_SETTINGS_FILES]
        in_settings = frozenset(value for value, _ in _values_by_file(settings, is_settings=True))
        return cls(sources, in_settings, (), workspace)

    def knowing(self, is_known: Callable[[str], bool]) -> "Redactor":
        """One for a reader that has some values already. Those of secret files stay hidden."""
        return dataclasses.replace(self, exemptions=(*self.exemptions, is_known))

    def but(self, allowed: Collection[str]) -> "Redactor":
        """One that lets through what is in these secret files and folders."""
        if not allowed:
            return self
        linked = {path for paths in self.sources.values() for path in paths}
        opened = {path for path in linked if any(map(path.is_relative_to, allowed))}
        sources = {value: paths for value, paths in self.sources.items() if opened.isdisjoint(paths)}
        secrets = [path for path in map(Path, allowed) if is_secret(path)]

        @functools.cache
        def content() -> str | None:
            """None for a file that only git still has: what it held is whatever the call shows."""
            if self.workspace and any(self.workspace.contains(it) and not os.path.lexists(it) for it in secrets):
                return None
            below = (Path(top, name) for it in secrets for top, _, names in os.walk(it) for name in names)
            return "\n".join(map(_text_of, {*opened, *secrets, *itertools.islice(below, MAX_ALLOWED_FILES)}))

        return dataclasses.replace(self, sources=sources).knowing(lambda it: (text := content()) is None or it in text)

    def found_in(self, text: str) -> list[Path]:
        """The secret files that have a value in the text."""
        return sorted({paths[0] for value, paths in self.sources.items() if paths and value in text})

    def holds_stored(self, text: str) -> bool:
        """Whether the text has a credential that the user keeps, as opposed to one that only looks like it."""
        return any(value in text for value in self.sources) or any(
            value in text and not self._is_exempt(value) for value in self.in_settings
        )

    def _is_exempt(self, value: str) -> bool:
        return any(is_exempt(value) for is_exempt in self.exemptions)

    def spans(self, text: str) -> list[Span]:
        """What is to be hidden, in order."""
        is_exempt = functools.cache(self._is_exempt)
        shaped = itertools.chain(find_credentials(text), _places(self.in_settings, text))
        return merged([*_places(self.sources, text), *(it for it in shaped if not is_exempt(text[slice(*it)]))])

    def _spans_after(self, before: str, text: str) -> list[Span]:
        skipped = len(before)
        return [(max(0, start - skipped), end - skipped) for start, end in self.spans(before + text) if end > skipped]

    def redact(self, text: str, before: str = "") -> str:
        """`before` is what the text follows on from, such as the name that goes with a value."""
        return replaced(text, self._spans_after(before, text), MARK) if text else ""

    def unfinished(self, text: str, before: str = "") -> str:
        """An end of the text that may be the start of a secret."""
        starts = (_start_of_part(value, text) for value in (*self.sources, *self.in_settings))
        return text[max(0, min([unfinished_start(before + text) - len(before), *starts])) :]

    def redact_stream(self, text: str, before: str = "") -> tuple[str, str]:
        """What can be shown now, and an end that may be the start of a secret, to go before the next text."""
        spans, at = self._spans_after(before, text), len(text) - len(self.unfinished(text, before))
        for start, end in spans:
            if start < at < end:
                at = start if end - start <= LONGEST_SECRET else end
        return replaced(text[:at], [span for span in spans if span[1] <= at], MARK), text[at:]


def _start_of_part(value: str, text: str) -> int:
    """Where `text` begins to spell `value` without finishing it, or its length."""
    at = text.find(value[0], max(0, len(text) - len(value) + 1))
    while at >= 0 and not value.startswith(text[at:]):
        at = text.find(value[0], at + 1)
    return len(text) if at < 0 else at
