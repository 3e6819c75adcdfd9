"""Hides credentials in what an agent's own tools have read, which never passes through a command of ours."""

import os
from collections.abc import Mapping

from yologate.approval.known_values import KnownValues
from yologate.features.agents.hooks.payload import HookPayload, with_output
from yologate.policy.folders import workspace_of
from yologate.store.store import Store
from yologate.text.plain_data import changed_texts
from yologate.workspace.redaction import Redactor


def hidden_output(store: Store, conversation: str, payload: HookPayload, environment: Mapping[str, str]) -> bytes:
    """The hook's answer, which is empty if there is nothing to hide."""
    given, output = payload.tool_input, payload.tool_response
    if not isinstance(given, dict) or not isinstance(output, dict) or output.get("type") in ("image", "pdf"):
        return b""
    # If it showed a secret file, that took a yes.
    read = os.path.realpath(os.path.join(payload.cwd, str(given.get("file_path") or given.get("path") or ".")))
    redactor = Redactor.of(workspace_of(store, conversation), environment).but([read])
    hidden = changed_texts(output, redactor.knowing(KnownValues(store, conversation).has).redact)
    return with_output(hidden) if hidden != output else b""
