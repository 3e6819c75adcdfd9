"""The numbers and cards that stand for parked requests in a channel's chats. They outlast a restart."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from yologate.frontends.channels.adapter import Card, ChannelAdapter
from yologate.frontends.channels.questions import ChatQuestions, ParkedList, Question
from yologate.frontends.channels.store import ChannelStore
from yologate.text.translation import tr


class _Stored(Struct):
    """The fields of a Question that are kept."""

    chat: str
    about: ParkedList
    number: int
    key: str
    message: str
    card: Card | None
    ticked: frozenset[int] | None
    shown_at: float


class ParkedQuestions:
    def __init__(self, store: ChannelStore, adapter: ChannelAdapter, questions: ChatQuestions) -> None:
        self._store, self._questions = store, questions
        for body in store.parked():
            stored = msgspec.json.decode(body, type=_Stored)
            question = questions.open[stored.key] = Question(**msgspec.structs.asdict(stored), is_begun=True)
            question.sent.set()
            if stored.card and stored.card.boxes:
                every = frozenset(range(len(stored.card.boxes)))
                adapter.restore_ticks(stored.card, every if stored.ticked is None else stored.ticked)

    def __iter__(self) -> Iterator[tuple[Question, ParkedList]]:
        return iter([(it, it.about) for it in self._questions.open.values() if isinstance(it.about, ParkedList)])

    def requests_in(self, chat: str) -> dict[str, Question]:
        """What gives each parked request its number in this chat, by the request's id."""
        return {about.ids[0]: it for it, about in self if it.chat == chat and about.role == "request"}

    def numbered_in(self, chat: str) -> dict[int, tuple[Question, ParkedList]]:
        return {it.number: (it, about) for it, about in self if it.chat == chat and it.number}

    def number(self, chat: str, id: str, number: int = 0, shown_at: float = 0, is_told: bool = False) -> Question:
        """Gives a request a number in this chat, unless it brings one."""
        about = ParkedList("request", (id,), is_told=is_told)
        question = Question(chat, about, number=number or self._store.next_number(), shown_at=shown_at)
        self._questions.open[question.key] = question
        self.save(question)
        return question

    def keep_from(self, group: str, id: str) -> None:
        question = Question(group, ParkedList("private", (id,)))
        self._questions.open[question.key] = question
        self.save(question)

    def is_private(self, id: str) -> bool:
        return any(about.role == "private" and id in about.ids for _, about in self)

    def save(self, question: Question) -> None:
        if isinstance(question.about, ParkedList) and question.key in self._questions.open:
            stored = _Stored(*(getattr(question, name) for name in _Stored.__struct_fields__))
            self._store.save_parked(question.key, msgspec.json.encode(stored).decode())

    def close(self, question: Question, outcome: str) -> None:
        """Only a card says so. For plain text it would take another message."""
        if question.key not in self._questions.open:
            return
        self._store.remove_parked(question.key)
        # One that is on its way may turn out to be a card.
        if question.card or (question.is_begun and not question.sent.is_set()):
            self._questions.close(question, outcome)
        else:
            del self._questions.open[question.key]
            self._store.remove_card(question.key)

    def drop(self, ids: set[str], outcome: str = "") -> None:
        """These are no longer parked. Closes what stands for nothing else, with `outcome` if it stood for one."""
        affected = [(it, about) for it, about in self if not ids.isdisjoint(about.ids)]
        left = {about.ids[0] for _, about in self if about.role == "request"} - ids if affected else set()
        for question, about in affected:
            if left.isdisjoint(about.ids) and not question.is_being_answered:
                is_lone = len(about.ids) == 1
                self.close(question, (is_lone and outcome) or tr("This is not waiting for an answer any more."))
