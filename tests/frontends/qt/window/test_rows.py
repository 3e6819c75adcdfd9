from functools import partial

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QLineEdit

from yologate.frontends.qt.widgets.row_list import RowList, SimpleRow


def rows(numbers):
    """Their true heights are far from the guess."""
    return [SimpleRow(partial(QLabel, "\n".join([str(number)] * (1 + number % 5))), height=25) for number in numbers]


@pytest.fixture
def column(qtbot):
    made = RowList("rows", follows=True)
    qtbot.addWidget(made)
    made.resize(500, 400)
    made.insert(0, rows(range(10_000)))
    with qtbot.waitSignal(made.arranged):
        made.show()
    return made


@pytest.fixture
def do(column, qtbot):
    def then_settle(action, *arguments):
        with qtbot.waitSignal(column.arranged):
            action(*arguments)

    return then_settle


def in_sight(column):
    area = column.viewport().rect()
    built = (row.widget for row in column.rows if row.widget)
    return {int(it.text().split()[0]): it.y() for it in built if area.intersects(it.geometry())}


def test_only_rows_in_sight_have_widgets(column, do, qtbot):
    assert max(in_sight(column)) == 9999
    for value in range(column.bar.maximum() - 500, 0, -20_000):
        do(column.bar.setValue, value)
    do(qtbot.keyClick, column, Qt.Key.Key_Home)
    assert min(in_sight(column)) == 0
    qtbot.waitUntil(lambda: len(column.findChildren(QLabel)) < 30)


def test_it_follows_only_from_the_bottom(column, do, qtbot):
    do(column.insert, 10_000, rows([10_000]))
    assert max(in_sight(column)) == 10_000
    do(column.bar.setValue, column.bar.value() - 300)
    before = in_sight(column)
    do(column.insert, 10_001, rows(range(10_001, 10_020)))
    assert in_sight(column) == before
    do(qtbot.keyClick, column, Qt.Key.Key_End)
    do(column.insert, 10_020, rows([10_020]))
    assert max(in_sight(column)) == 10_020


def test_nothing_jumps_when_rows_above_come_or_are_measured(column, do):
    do(column.bar.setValue, column.bar.value() - 300)
    for _ in range(5):
        first, y = min(in_sight(column).items())
        do(column.insert, 0, rows(range(50)))
        do(column.bar.setValue, column.bar.value() - 200)
        assert in_sight(column)[first] == y + 200


def test_a_row_with_input_outlives_being_scrolled_away(column, do):
    row = SimpleRow(QLineEdit)
    row.keeps_widget = True
    do(column.insert, 10_000, [row])
    row.widget.setText("typed")
    do(column.bar.setValue, 0)
    assert not column.viewport().rect().intersects(row.widget.geometry())
    do(column.follow)
    assert row.widget.text() == "typed"
    assert column.viewport().rect().contains(row.widget.geometry())
