import pytest

from yologate.platform.atomic_write import replace_file


@pytest.fixture
def path(tmp_path):
    (tmp_path / "folder").mkdir()
    return tmp_path / "folder" / "file"


def test_a_new_file_is_private_and_an_old_one_keeps_its_permissions(path):
    replace_file(path, b"one")
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o644)
    replace_file(path, b"two")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"two", 0o644)


def test_a_link_is_replaced_and_what_it_led_to_is_left(path):
    path.with_name("other").write_bytes(b"other")
    path.symlink_to("other")
    replace_file(path, b"new")
    assert (path.read_bytes(), path.with_name("other").read_bytes()) == (b"new", b"other")


def test_a_failure_leaves_no_draft(path):
    path.mkdir()
    with pytest.raises(OSError):
        replace_file(path, b"new")
    assert list(path.parent.iterdir()) == [path]
