import contextlib
import shlex
import sqlite3

import pytest

SCHEMA = """
CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, city TEXT, note TEXT);
CREATE TABLE "odd ""log" (event TEXT);
CREATE TABLE pairs (a, b, value, PRIMARY KEY (a, b)) WITHOUT ROWID;
CREATE VIRTUAL TABLE search USING fts5(body);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20)
INSERT INTO people SELECT i, 'name ' || i, 'city ' || i, NULL FROM n;
INSERT INTO "odd ""log" SELECT 'event ' || (id % 5) FROM people;
DELETE FROM "odd ""log" WHERE rowid < 3;
INSERT INTO pairs SELECT id, id + 1, name FROM people;
INSERT INTO search SELECT name FROM people;
"""


def sql(script, ending="c.close()"):
    program = f"import os, sqlite3; c = sqlite3.connect('app.db'); c.executescript({script!r}); {ending}"
    return f"python -S -c {shlex.quote(program)}"


@pytest.fixture
def database(folder):
    with contextlib.closing(sqlite3.connect(folder.root / "app.db")) as connection:
        connection.executescript("PRAGMA synchronous = OFF;" + SCHEMA)
    return folder


@pytest.mark.parametrize(
    "script",
    [
        "INSERT INTO people (name) VALUES ('new'); INSERT INTO search VALUES ('new')",
        "ALTER TABLE people ADD COLUMN age DEFAULT 0; CREATE INDEX by_name ON people (name)",
        "ALTER TABLE people RENAME TO users",
        "ALTER TABLE people RENAME city TO town",
        "UPDATE people SET city = 'Seoul' WHERE id < 4",
        'UPDATE "odd ""log" SET event = 1 WHERE rowid = 5',
        "UPDATE people SET note = 'filled in'",
        "INSERT INTO search (search) VALUES ('optimize'); VACUUM; ANALYZE",
        "CREATE TABLE t AS SELECT * FROM people ORDER BY name; DROP TABLE people; ALTER TABLE t RENAME TO people",
    ],
)
def test_edit(database, script):
    assert database.effects(sql(script)) == [("edit", "app.db")]


@pytest.mark.parametrize(
    ("script", "kind", "reason"),
    [
        ("DROP TABLE people", "delete", "Table people is dropped with 20 rows."),
        ("ALTER TABLE people DROP city", "delete", "Column city of table people is dropped."),
        ("ALTER TABLE people DROP city; ALTER TABLE people ADD town", "delete", "Column city"),
        (
            "DELETE FROM people WHERE id = 3; INSERT INTO people (name) VALUES ('new')",
            "delete",
            "A row of table people",
        ),
        ('DELETE FROM "odd ""log" WHERE rowid = 9', "delete", 'A row of table odd "log is deleted.'),
        ("DELETE FROM pairs WHERE a < 4", "delete", "3 rows of table pairs are deleted."),
        ("DELETE FROM search", "delete", "20 rows of table search"),
        ("UPDATE people SET city = NULL", "overwrite", "Values are replaced in 20 of the 20 rows of table people."),
        ("UPDATE people SET name = upper(name)", "overwrite", "20 of the 20 rows"),
        ('UPDATE "odd ""log" SET event = \'event 1\'', "overwrite", "of the 18 rows"),
    ],
)
def test_loss(database, script, kind, reason):
    (effect,) = database.assess(sql(script)).effects
    assert (effect.kind, effect.target) == (kind, "app.db")
    assert reason in effect.reason


def test_a_change_that_is_only_in_the_log(database):
    database.prepare(sql("PRAGMA journal_mode = WAL"))
    assert database.effects(sql("SELECT * FROM people", "os._exit(0)")) == []
    assert database.effects(sql("DELETE FROM people", "os._exit(0)")) == [("delete", "app.db")]
    database.prepare(sql("INSERT INTO people (name) VALUES ('new')", "os._exit(0)"))
    assert database.effects(sql("SELECT * FROM people")) == [("edit", "app.db")]
    assert database.effects("rm app.db-wal") == [("delete", "app.db")]


def test_a_damaged_database_asks(database):
    assert database.effects("truncate -s -5000 app.db") == [("overwrite", "app.db")]
    assert database.effects("dd if=/dev/zero of=app.db count=1 conv=notrunc") == [("overwrite", "app.db")]


def test_the_assistants_own_database(folder):
    folder.land(sql(SCHEMA))
    folder.land(sql("INSERT INTO people (name) VALUES ('new')"))
    assert folder.questions(sql("UPDATE people SET city = NULL")) == []
    assert folder.questions(sql("DELETE FROM people"), builds=True) == []
    assert folder.questions(sql("DELETE FROM people")) == [("delete", "app.db")]
