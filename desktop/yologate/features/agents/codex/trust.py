"""Codex's trust in hooks, which it keeps as digests in its configuration. It skips a hook that it does not trust."""

import hashlib
import json
import re
import tomllib
from typing import Any

from yologate.features.agents.hooks.settings_files import HookEntry, HookFile, SettingsText


def trust_entry(source: str, event: str, place: int, within: int, group: dict[str, Any]) -> tuple[str, str]:
    """The key under which Codex keeps its trust in a hook, and the digest that it expects there."""
    name = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
    identity = {"event_name": name, **group, "hooks": [{"async": False, **group["hooks"][within]}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"{source}:{name}:{place}:{within}", f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def trust_of(hooks: HookFile, entry: HookEntry) -> tuple[str, str]:
    return trust_entry(str(hooks.saved.path), *entry)


def with_trust(config: SettingsText, before: HookFile, after: HookFile) -> str:
    """Trust goes by a hook's place in the file, so that in the user's own hooks moves with them."""
    import tomlkit

    document = tomlkit.parse(config.text)
    state = tomllib.loads(config.text).get("hooks", {}).get("state", {})
    others = [[trust_of(file, it)[0] for it in file.handlers() if it not in file.ours()] for file in (before, after)]
    moved = {old: new for old, new in zip(*others, strict=True) if old != new}
    left = {*moved, *moved.values(), *(trust_of(before, it)[0] for it in before.ours())}
    wanted = {key: entry for key, entry in state.items() if key not in left}
    wanted |= {new: state[old] for old, new in moved.items() if old in state}
    wanted |= {key: {"trusted_hash": digest} for key, digest in (trust_of(after, it) for it in after.ours())}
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
