"""Codex's settings. It skips a hook that is not trusted, and its sandbox would keep our command from the socket."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from yologate.features.agents.guard.protected_files import switched_off_by
from yologate.features.agents.hooks.command_lines import codex_trust, is_our_hook
from yologate.features.agents.hooks.settings_files import HookEntry, HookFile, SettingsText, errors_about
from yologate.features.agents.hooks.settings_probe import ask_program
from yologate.platform.own_executable import program
from yologate.text.translation import tr


def _rule() -> str:
    return (
        "# From `yologate connect codex`. Yologate contains these commands itself, and does the asking.\n"
        f'prefix_rule(pattern={json.dumps([*program(), "exec", "--ticket"], ensure_ascii=False)}, decision="allow")\n'
    )


def _trust(hooks: HookFile, placed: HookEntry) -> tuple[str, str]:
    return codex_trust(str(hooks.saved.path), *placed)


def _config(path: Path) -> dict[str, Any]:
    with errors_about(path):
        return tomllib.loads(SettingsText(path).text)


def _with_trust(config: SettingsText, before: HookFile, after: HookFile) -> str:
    """Trust goes by a hook's place in the file, so that in the user's own hooks moves with them."""
    import tomlkit

    document = tomlkit.parse(config.text)
    state = tomllib.loads(config.text).get("hooks", {}).get("state", {})
    others = [[_trust(file, it)[0] for it in file.handlers() if it not in file.ours()] for file in (before, after)]
    moved = {old: new for old, new in zip(*others, strict=True) if old != new}
    left = {*moved, *moved.values(), *(_trust(before, it)[0] for it in before.ours())}
    wanted = {key: entry for key, entry in state.items() if key not in left}
    wanted |= {new: state[old] for old, new in moved.items() if old in state}
    wanted |= {key: {"trusted_hash": digest} for key, digest in (_trust(after, it) for it in after.ours())}
    if wanted == state:
        return config.text
    hooks = document.setdefault("hooks", tomlkit.table(is_super_table=True))
    table = hooks.setdefault("state", tomlkit.table(is_super_table=True))
    for key in state.keys() - wanted.keys():
        del table[key]
    table.update({key: entry for key, entry in wanted.items() if state.get(key) != entry})
    text = tomlkit.dumps(document)
    if "\r\n" in config.text:
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    # The blank line that set our tables off goes with them.
    return text if after.ours() else text.rstrip("\r\n") + config.text[len(config.text.rstrip("\r\n")) :]


def arrange(home: Path, before: HookFile, after: HookFile) -> None:
    """Saves the hooks with what goes with them."""
    config = SettingsText(home / "config.toml")
    with errors_about(config.path):
        text = _with_trust(config, before, after)
        tomllib.loads(text)
    if text != config.text:
        config.check_writable()
    if after.ours():
        # Codex cannot read it with one.
        after.saved.drop_bom()
    after.save()
    config.save(text if text.strip() else "")
    SettingsText(home / "rules" / "yologate.rules").save(_rule() if after.ours() else "")


def problems(home: Path, hooks: HookFile, project: Path | None, environment: Mapping[str, str]) -> Iterator[str]:
    config = _config(home / "config.toml")
    state = config.get("hooks", {}).get("state", {})
    entries = [(state.get(key, {}), digest) for key, digest in (_trust(hooks, it) for it in hooks.ours())]
    is_trusted = all(it.get("trusted_hash") == digest and it.get("enabled", True) for it, digest in entries)
    places = [*reversed(project.parents), project] if project else []
    files = dict.fromkeys([home / "config.toml", *(place / ".codex" / "config.toml" for place in places)])
    off = [path for path in files if switched_off_by(_config(path))]
    for path in off:
        yield tr("{setting} in {path} switches the hook off.", setting="features.hooks", path=path)
    # Its own word counts, since a later version may work out trust in another way.
    if not off and (listed := _listed_by_codex(home, project or home, environment)):
        ours = [hook for hook in listed["hooks"] if is_our_hook(hook) and hook.get("enabled")]
        if not ours and (mistakes := " ".join(map(str, listed.get("warnings", ())))):
            yield tr("{agent} ignores {path}: {cause}", agent="Codex", path=hooks.saved.path, cause=mistakes)
            return
        is_trusted = sum(hook.get("trustStatus") == "trusted" for hook in ours) >= len(entries)
    if not is_trusted:
        yield tr("Codex has not trusted the hook, so it skips it. Connect again, or trust it under /hooks in Codex.")
    if SettingsText(home / "rules" / "yologate.rules").text != _rule():
        yield tr("The rule that lets Yologate's command out of Codex's sandbox is missing. Connect again.")


def _listed_by_codex(home: Path, folder: Path, environment: Mapping[str, str]) -> dict[str, Any] | None:
    messages = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "yologate", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(folder)]}},
    ]
    return ask_program(["codex", "app-server"], environment, home, messages, lambda it: dict(it["result"]["data"][0]))
