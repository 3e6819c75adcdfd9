"""An agent's tools that read, search or fetch."""

import fnmatch
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import ClassVar

from yologate.features.agents.tools.base import AgentTool, let_through
from yologate.protocol.effects import Effect
from yologate.text.translation import tr
from yologate.tools.outgoing_data import doubt_about, host_of, is_own, own_port_refusal
from yologate.tools.tool import Action, ToolContext
from yologate.workspace.secret_files import TooManyFilesError, secrets_below

MAX_SEARCHED_OUTSIDE = 20_000

# What grep, with which a search is tried, would read in another way than the agent's ripgrep.
_RIPGREP_ONLY = re.compile(r"\\[<>]|\\b\{|\[[^\]]{0,99}(\[(?!:)|&&|--|~~)|\(\?[a-zA-Z-]{0,9}[xRU]|\x00")


class AgentRead(AgentTool, frozen=True):
    name: ClassVar = "read_file"
    file_path: str

    def propose(self, context: ToolContext) -> Action:
        return let_through(context.reading(self.locate(context, self.file_path)))


class AgentGlob(AgentTool, frozen=True):
    name: ClassVar = "list_files"
    pattern: str = ""
    path: str = "."

    def summary(self) -> str:
        return os.path.join(self.path, self.pattern)

    def propose(self, context: ToolContext) -> Action:
        effects = context.reading(self.locate(context, self.path or "."))
        return let_through([it for it in effects if it.kind == "tamper"])


class AgentGrep(AgentTool, frozen=True):
    """A search that would show nothing of a secret is a read."""

    name: ClassVar = "search_files"
    pattern: str
    path: str = "."
    glob: str = ""
    multiline: bool = False

    def summary(self) -> str:
        return f"{self.pattern} in {self.path}"

    def propose(self, context: ToolContext) -> Action:
        top = self.locate(context, self.path or ".")
        if (effects := context.reading(top)) or not top.is_dir():
            return let_through(effects)
        if any(own.is_relative_to(top) for own in context.workspace.ours):
            return let_through(context.reading(context.workspace.ours[-1]))
        root = next((root for root in context.workspace.roots if top.is_relative_to(root)), None)
        try:
            found = secrets_below(root) if root else secrets_below(top, MAX_SEARCHED_OUTSIDE)
        except TooManyFilesError:
            reason = tr("It is too large to be checked for secrets.")
            return let_through([Effect("secret", context.workspace.show(top, folder=True), reason)])
        shown = [path for path in found if path.is_relative_to(top) and self._would_show(path, top)]
        return let_through([effect for path in shown for effect in context.reading(path)])

    def _would_show(self, path: Path, top: Path) -> bool:
        # Only the simplest globs are taken to leave a file out.
        is_simple = self.glob and not set(self.glob) & set("![{,\\/ #")
        is_named = any(fnmatch.fnmatch(part.lower(), self.glob.lower()) for part in path.relative_to(top).parts)
        if is_simple and not is_named:
            return False
        grep = shutil.which("grep", path=os.defpath)
        if self.multiline or _RIPGREP_ONLY.search(self.pattern) or not grep:
            return True
        try:
            # In a process of its own, since a pattern can take any time.
            words = [grep, "-qaP", "-e", f"(?:{self.pattern})|(?i:{self.pattern})", "--", str(path)]
            return subprocess.run(words, capture_output=True, timeout=1, env={"LC_ALL": "C.UTF-8"}).returncode != 1
        except (OSError, subprocess.TimeoutExpired):
            return True


class AgentFetch(AgentTool, frozen=True):
    name: ClassVar = "fetch"
    url: str

    def propose(self, context: ToolContext) -> Action:
        if is_own(context, self.url):
            return own_port_refusal(self.url)
        doubt = doubt_about(context, self.url)
        return let_through([Effect("fetch", host_of(self.url), doubt, text=self.url)] if doubt else [])
