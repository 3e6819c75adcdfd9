import time

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QLabel, QLineEdit, QPlainTextEdit, QPushButton, QVBoxLayout, QWidget

from tests.frontends.qt.requests import call, deletion, edit, form, message, request
from yologate.frontends.qt.request_view import RequestView
from yologate.frontends.qt.theme import apply_theme, colours
from yologate.frontends.qt.widgets.text_block import TextBlock
from yologate.policy.effect_lines import diff_lines, text_lines
from yologate.protocol.commands import Answer
from yologate.protocol.effects import SCRATCH, Effect


@pytest.fixture
def show(qtbot, qapp):
    apply_theme(qapp, "light")

    def show(ask):
        view = RequestView(ask, "window")
        view.answers = []
        view.answered.connect(view.answers.append)
        qtbot.addWidget(view)
        with qtbot.waitActive(view):
            view.show()
        return view

    return show


def words(view):
    texts = [it.text() for kind in (QLabel, QAbstractButton) for it in view.findChildren(kind) if it.isVisible()]
    texts += [it.toPlainText() for it in view.findChildren(QPlainTextEdit) if it.isVisible()]
    return "\n".join(texts).replace("\u200b", "")


def click(qtbot, button):
    qtbot.waitUntil(button.isEnabled)
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)


def offers(view):
    return {it.text(): it for it in view.findChildren(QPushButton) if it.text().startswith(("Allow for", "Turn on"))}


def test_it_shows_all_that_a_yes_would_do(show):
    shown = words(show(request(deletion(), message(), form())))
    for text in (
        "Delete 14 files in notes/",
        "Tidy my notes",
        "/home/user/Yologate",
        "even in yolo",
        "Undo can take back only part",
        "rm -r notes",
        "The folder and all in it would go.",
        "14 files, 48.2 kB",
        "notes/day-13.md",
        "To: team\nThe report is ready.\nIt is in the shared folder.",
        "https://example.com/sign-up",
        "email: me@example.com\nplan: yearly",
    ):
        assert text in shown


def test_untrusted_text_stays_text(show):
    evil = "<b>x</b>&y\u202e\x1b"
    effect = Effect("form", evil, evil, evil, f"+{evil}", evil, ((evil, evil),), (evil, evil))
    calls = call("a", evil, evil, evil, effect), call("b", evil, "b", evil, effect)
    view = show(request(*calls, headline=evil, action=evil, title=evil, workspace=evil))
    assert not {"\u202e", "\x1b"} & set(words(view))
    assert view.headline.text() == "<b>x</b>&y<U+202E><U+001B>"
    assert view.allow.shortcut().isEmpty()
    assert {label.textFormat() for label in view.findChildren(QLabel)} == {Qt.TextFormat.PlainText}


def test_long_words_wrap_instead_of_widening_or_hiding(show):
    long = "x" * 3000 + "END"
    view = show(
        request(call("a", "shell", long, long, Effect("publish", long + "!", long)), action=long, title=long[:200])
    )
    assert view.minimumSizeHint().width() < 700
    assert all("END" in it.toPlainText() for it in view.findChildren(TextBlock))


def test_it_fits_a_narrow_chat(show, qtbot):
    view = show(request(edit()))
    view.resize(380, 400)
    qtbot.waitUntil(lambda: view.width() == 380 and view.reason.geometry().bottom() < view.allow.y())
    for button in view.findChildren(QPushButton):
        assert button.width() >= button.sizeHint().width()


def test_a_diff_is_coloured_in_either_theme(show, qapp):
    block = show(request(edit())).findChild(TextBlock)
    for choice in ("dark", "light"):
        apply_theme(qapp, choice)
        lines = [block.document().findBlockByNumber(number) for number in (2, 3)]
        assert [line.text()[0] for line in lines] == ["-", "+"]
        backgrounds = [line.blockFormat().background().color().name() for line in lines]
        assert backgrounds == [colours().removed_soft, colours().added_soft]


def test_a_changed_line_is_never_mistaken_for_a_file_header():
    diff = "--- a/q.sql\n+++ b/q.sql\n@@ -1 +1 @@\n--- old remark\n+++ new\n"
    assert [*diff_lines(diff)][1:] == [("--- old remark", "removed"), ("+++ new", "added")]
    assert [line.text for line in text_lines("a\r\nb\rc\n")] == ["a", "b<U+000D>c"]


def test_a_huge_list_is_loaded_only_when_scrolled_and_then_to_its_end(show, qtbot):
    view = show(request(deletion(count=50_000)))
    files = view.findChildren(TextBlock)[-1]
    assert "50,000 files" in words(view)
    assert files.blockCount() < 500
    qtbot.keyClick(files, Qt.Key.Key_PageDown)
    qtbot.waitUntil(lambda: files.blockCount() == 50_001, timeout=60_000)
    assert files.document().lastBlock().text() == "notes/day-49999.md"


def test_a_long_batch_folds_routine_details_but_not_a_loss(show, qtbot):
    view = show(request(*(edit(f"e{number}") for number in range(5)), deletion()))
    assert "notes/day-00.md" in words(view)
    assert "+print" not in words(view)
    click(qtbot, view.calls[0].fold)
    qtbot.waitUntil(lambda: "+print" in words(view))


def test_unticking_keeps_the_button_and_the_undo_line_true(show, qtbot, quick):
    view = show(request(deletion(), message()))
    assert view.allow.text() == "Delete 14 files"
    view.calls[0].tick.click()
    assert (view.allow.text(), view.undo.text()) == ("Allow 1 of 2", "Undo cannot take this back")
    assert not view.allow.isEnabled()
    click(qtbot, view.allow)
    assert view.answers == [Answer("r1", True, only=["c3"], via="window")]
    view.calls[1].tick.click()
    qtbot.waitUntil(view.refuse.isEnabled)
    assert not view.allow.isEnabled()


def test_a_refusal_carries_its_reason(show, qtbot):
    view = show(request(edit()))
    assert view.refuse.text() in ("Refuse (10:00)", *(f"Refuse (9:{second:02})" for second in range(60)))
    qtbot.keyClicks(view.reason, " use tabs ")
    qtbot.keyClick(view.reason, Qt.Key.Key_Return)
    assert view.answers == [Answer("r1", False, reason="use tabs", via="window")]


@pytest.mark.parametrize(
    ("offer", "text"),
    [("task", "Allow for this task"), ("yolo", "Turn on yolo"), ("remember", "Allow for this conversation")],
)
def test_offers(show, qtbot, quick, offer, text):
    view = show(request(edit(), offers=[offer]))
    assert list(offers(view)) == [text]
    click(qtbot, offers(view)[text])
    assert view.answers == [Answer("r1", True, also=offer, via="window")]


def test_a_boundary_request_offers_nothing_whatever_it_is_told(show):
    assert not offers(show(request(deletion(), offers=["task", "yolo", "remember"])))


def test_the_project_offer_arms_as_allow_does(show, qtbot, quick):
    scratch = Effect("delete", "draft.txt", permission=SCRATCH)
    view = show(request(call("a", "shell", "rm draft.txt", "Delete draft.txt", scratch), edit(), offers=["project"]))
    (offer,) = [it for it in view.findChildren(QPushButton) if it.text().endswith("from now on")]
    qtbot.waitUntil(offer.isEnabled)
    view.calls[1].tick.click()
    assert (offer.isEnabled(), offer.autoDefault()) == (False, False)
    click(qtbot, offer)
    assert view.answers == [Answer("r1", True, only=["a"], also="project", via="window")]


@pytest.mark.parametrize(
    ("can_park", "parks", "buttons"),
    [
        (False, None, ["Refuse (24 h)"]),
        (True, None, ["Refuse (24 h)", "Later"]),
        (True, 7200, ["Refuse", "Later (2 h)"]),
    ],
)
def test_the_countdown_is_on_what_silence_does(show, can_park, parks, buttons):
    now = time.time()
    view = show(request(deletion(), expires=now + 24 * 3600, can_park=can_park, parks=parks and now + parks))
    assert [it.text() for it in (view.refuse, view.later) if it.isVisible()] == buttons


def test_a_request_with_no_calls_can_be_allowed(show, qtbot, quick):
    view = show(request(expires=time.time() + 24 * 3600))
    assert view.refuse.text() == "Refuse (24 h)"
    assert "Undo" not in words(view)
    click(qtbot, view.allow)
    assert view.answers == [Answer("r1", True, via="window")]


def test_inline_it_takes_no_focus_and_cannot_catch_a_double_click(qtbot):
    chat = QWidget()
    qtbot.addWidget(chat)
    layout, box = QVBoxLayout(chat), QLineEdit()
    layout.addWidget(box)
    with qtbot.waitActive(chat):
        chat.show()
    view, answers = RequestView(request(edit()), "window"), []
    view.answered.connect(answers.append)
    layout.addWidget(view)
    view.show()
    for button in (view.allow, view.refuse, *offers(view).values()):
        qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
    # Nor does a press that began too early count once the button is armed.
    qtbot.mousePress(view.allow, Qt.MouseButton.LeftButton)
    qtbot.waitUntil(view.allow.isEnabled)
    qtbot.mouseRelease(view.allow, Qt.MouseButton.LeftButton)
    assert answers == []
    assert box.hasFocus()


def test_all_that_takes_the_keyboard_has_a_name(show):
    view = show(request(edit(), deletion(), form()))
    reachable = [it for it in view.findChildren(QWidget) if it.focusPolicy() & Qt.FocusPolicy.TabFocus]
    assert len(reachable) > 10
    assert all(it.accessibleName() or (isinstance(it, QAbstractButton) and it.text()) for it in reachable)
