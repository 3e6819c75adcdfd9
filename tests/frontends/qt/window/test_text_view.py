import pytest
from PySide6.QtCore import QObject, Qt, QUrl, Slot
from PySide6.QtGui import QDesktopServices, QTextCursor, QTextDocument
from PySide6.QtWidgets import QToolTip

from yologate.frontends.qt.widgets.text_view import TextView


@pytest.fixture
def view(qtbot):
    made = TextView("reply")
    qtbot.addWidget(made)
    made.resize(500, 200)
    return made


class Browser(QObject):
    def __init__(self):
        super().__init__()
        self.opened = []

    @Slot(QUrl)
    def open(self, address):
        self.opened.append(address.toString())


@pytest.fixture
def browser(qapp):
    made = Browser()
    schemes = ("http", "https", "file", "ssh", "mailto")
    for scheme in schemes:
        QDesktopServices.setUrlHandler(scheme, made, "open")
    yield made
    for scheme in schemes:
        QDesktopServices.unsetUrlHandler(scheme)


@pytest.mark.parametrize(
    "text",
    ['<img src="a.png">', "<b>bold</b>", "<script>x</script>", "<!-- hidden -->", "[1]: http://localhost/hidden"],
)
def test_raw_html_and_definitions_stay_text(view, text):
    view.show_markdown(text)
    assert view.toPlainText() == text
    view.show_plain(text)
    assert view.toPlainText() == text


def test_an_image_is_named_and_never_loaded(view, tmp_path):
    picture = tmp_path / "a.png"
    assert view.grab().save(str(picture))
    view.show_markdown(f"![a cat]({picture})")
    assert view.toPlainText() == "Image: a cat"
    assert "<img" not in view.toHtml()
    assert not view.document().resource(QTextDocument.ResourceType.ImageResource, QUrl.fromLocalFile(picture))


def test_hidden_characters_are_spelt_out(view):
    view.show_markdown("a\u202eb &#x202E; `\u200b`")
    assert view.toPlainText() == "a<U+202E>b <U+202E> <U+200B>"


def test_tables_and_lists_are_drawn(view):
    view.show_markdown("| a | b |\n|---|---|\n| 1 | 2 |\n\n3. three")
    (table,) = view.document().rootFrame().childFrames()
    assert (table.rows(), table.columns()) == (2, 2)
    last = view.document().lastBlock()
    assert (last.textList().itemText(last), last.text()) == ("3.", "three")


@pytest.mark.parametrize("text", ["[" * 2000, "|a" * 400 + "\n" + "|-" * 400 + "\n" + "|\n" * 20])
def test_markup_that_would_be_slow_is_shown_as_written(view, text):
    view.show_markdown(text)
    assert view.toPlainText().strip() == text.strip()


@pytest.mark.parametrize(
    ("text", "opened"),
    [
        ("[the docs](http://localhost/docs)", ["http://localhost/docs"]),
        ("https://localhost/a?b=1.", ["https://localhost/a?b=1"]),
        ("[the docs](ssh://localhost)", []),
        ("[the docs](mailto:a@localhost)", []),
        ("[the docs](notes.txt)", []),
    ],
)
def test_a_click_opens_only_web_addresses(view, browser, qtbot, text, opened):
    view.show_markdown(text)
    view.show()
    cursor = QTextCursor(view.document())
    cursor.setPosition(3)
    qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=view.cursorRect(cursor).center())
    assert browser.opened == opened


def test_a_link_shows_its_true_address(view, qtbot):
    view.show_markdown("[bank.example](http://bаnk.example/)")
    with qtbot.waitActive(view):
        view.show()
    qtbot.keyClick(view, Qt.Key.Key_Tab)
    assert "http://xn--bnk-6cd.example/" in QToolTip.text()
    QToolTip.hideText()
