"""The folders that a conversation works in. Only the user's own commands and answers change them."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from yologate.platform.folders import default_workspace
from yologate.policy.user_rules import load_rules
from yologate.protocol.errors import YologateError
from yologate.store.conversation_facts import ConversationFacts, of_every_conversation
from yologate.store.store import Store
from yologate.text.translation import tr
from yologate.workspace.repository_roots import repository_roots
from yologate.workspace.workspace import Workspace, objection_to, open_workspace


def workspace_of(store: Store, conversation: str) -> Workspace:
    """For a worker thread."""
    found, facts = store.conversations.get(conversation), store.facts(conversation)
    workspace = _widened(found.workspace, found.folders, lambda folder: _repository_of(facts, folder))
    return dataclasses.replace(workspace, attached=frozenset(map(Path, facts.all("attached"))))


def workspace_in(folder: str | Path) -> Workspace:
    """That of a conversation which began there now."""
    return _widened(os.path.realpath(folder), (), repository_roots)


def _widened(first: str, added: Sequence[str], repository_of: Callable[[Path], list[Path]]) -> Workspace:
    workspace, opened = open_workspace(first), Path(first)
    chosen = [opened, *map(Path, added), *load_rules(workspace.root).further]
    # One root can lie in another, where the assistant could put a link in its place.
    roots = [root for folder in chosen for root in (folder, *repository_of(folder)) if _is_in_place(root)]
    if opened != workspace.root and any(map(opened.is_relative_to, roots)):
        raise YologateError(tr("The workspace {path} is not a folder.", path=opened))
    return dataclasses.replace(workspace, further=tuple(it for it in dict.fromkeys(roots) if it != workspace.root))


def _is_in_place(root: Path) -> bool:
    return os.path.isdir(root) and os.path.realpath(root) == str(root) and not objection_to(root)


def _key(folder: Path) -> str:
    """The start of a JSON list, which goes on with the roots of that folder's repository."""
    return f"[{json.dumps(str(folder))},"


def _fix_repository(facts: ConversationFacts, folder: Path) -> list[Path]:
    roots = repository_roots(folder)
    # With a store that cannot be written, no tool runs either.
    with contextlib.suppress(YologateError):
        facts.put("repository", _key(folder), f"{json.dumps(list(map(str, roots)))}]")
    return roots


def _repository_of(facts: ConversationFacts, folder: Path) -> list[Path]:
    """Taken once, before any tool has run there, since the assistant can write what tells where a repository is."""
    known = facts.starting_with("repository", _key(folder))
    return list(map(Path, json.loads(known[0][:-1]))) if known else _fix_repository(facts, folder)


def add_folder(store: Store, conversation: str, folder: Path) -> None:
    """Takes a path that can be a workspace. It counts for as long as there is a folder there."""
    if str(folder) != store.conversations.get(conversation).workspace:
        store.facts(conversation).add("folder", [str(folder)])
    _fix_repository(store.facts(conversation), folder)


def remove_folder(store: Store, conversation: str, name: str) -> None:
    added = store.conversations.get(conversation).folders
    folder = next((it for it in (os.path.normpath(name), os.path.realpath(name)) if it in added), None)
    if folder is None:
        raise YologateError(tr("{path} is not a folder that was added to this conversation.", path=name))
    store.facts(conversation).remove("folder", folder)


def note_attached(store: Store, conversation: str, files: Iterable[str]) -> None:
    # What was received lies in the workspace, where the assistant could have swapped it for a link by now.
    root = store.conversations.get(conversation).workspace
    paths = (os.path.realpath(it) for it in files if os.path.isfile(it) and not Path(it).is_relative_to(root))
    store.facts(conversation).add("attached", filter(str.isprintable, paths))


def every_root(store: Store) -> set[Path]:
    """Of every conversation, and of one that the user might begin in the default folder."""
    opened = {Path(os.path.realpath(default_workspace())), *map(Path, store.conversations.workspaces())}
    chosen = opened.union(*(load_rules(root).further for root in opened))
    chosen.update(map(Path, of_every_conversation(store.database, "folder")))
    fixed = (json.loads(fact) for fact in of_every_conversation(store.database, "repository"))
    kept = (Path(root) for folder, roots in fixed if Path(folder) in chosen for root in roots)
    return chosen.union(kept, *map(repository_roots, chosen))
