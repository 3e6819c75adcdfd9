"""A command's output for a reader that cannot take back what it has shown, such as a terminal."""

from yologate.text.translation import tr

# In characters. A new run's output is compared with this much.
MAX_REMEMBERED = 1_000_000


class OutputStream:
    """When the command runs again, what it repeats is left out."""

    def __init__(self) -> None:
        self._shown = ""
        # How much of that the new run has repeated; None unless it is doing so.
        self._repeated: int | None = None

    def add(self, text: str, restarts: bool = False) -> str:
        """Gives what to show."""
        if restarts:
            self._repeated = 0
        if (at := self._repeated) is None:
            self._shown += text[: max(0, MAX_REMEMBERED - len(self._shown))]
            return text
        if self._shown.startswith(text, at):
            self._repeated = at + len(text)
            return ""
        earlier, now = self._shown, self._shown[:at] + text
        self._shown, self._repeated = now[:MAX_REMEMBERED], None
        if now.startswith(earlier):
            return now[len(earlier) :]
        differs = next(index for index in range(at, len(now)) if earlier[index] != now[index])
        remark = tr("[The command ran again, and from here its output differs.]")
        start = "" if earlier.endswith("\n") else "\n"
        return f"{start}{remark}\n" + now[now.rfind("\n", 0, differs) + 1 :]
