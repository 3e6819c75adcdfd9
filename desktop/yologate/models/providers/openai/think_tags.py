"""Tells the <think> block with which some models begin a reply from the reply itself."""

from yologate.protocol.model import ReplyListener

# The second is Gemini's.
_TAGS = {"<think>": "</think>", "<thought>": "</thought>"}


class ThinkTagSplitter:
    """Takes a reply in pieces, however they are split, and passes each on as text or as reasoning."""

    def __init__(self, listener: ReplyListener) -> None:
        self._listener = listener
        self._pieces: list[str] = []
        self._held = ""
        # The tag that will end the block that is open.
        self._closing = ""

    def add(self, piece: str) -> None:
        if self._pieces:
            self._speak(piece)
            return
        self._held += piece
        while True:
            if self._closing:
                thought, closed, after = self._held.partition(self._closing)
                if not closed:
                    self._think(thought[: -len(self._closing)])
                    self._held = thought[-len(self._closing) :]
                    return
                self._think(thought)
                self._held, self._closing = after, ""
            start = self._held.lstrip()
            if not (opening := next((tag for tag in _TAGS if start.startswith(tag)), "")):
                break
            self._held, self._closing = start[len(opening) :], _TAGS[opening]
        if not any(tag.startswith(start) for tag in _TAGS):
            self._speak(self._held.lstrip("\r\n"))

    def add_thought(self, piece: str) -> None:
        """For a piece that the server marks as reasoning, which may come with the tags or without."""
        if self._closing or piece.lstrip().startswith(tuple(_TAGS)):
            self.add(piece)
        else:
            self._think(piece)

    def finish(self) -> str:
        if self._closing:
            self._think(self._held)
        elif not self._pieces:
            self._speak(self._held.strip())
        return "".join(self._pieces)

    def _think(self, text: str) -> None:
        if text:
            self._listener.reasoning(text)

    def _speak(self, text: str) -> None:
        if text:
            self._pieces.append(text)
            self._listener.text(text)
