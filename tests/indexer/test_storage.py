import stat

import pytest

from indexer.errors import UserError
from indexer.storage import DamagedError, read_document, staged_folder, write_bytes, write_document


def test_a_document_is_replaced_whole(tmp_path):
    path = tmp_path / "numbers.json"
    write_document(path, [1])
    with path.open("rb") as reader:
        write_document(path, [2, 3])
        assert reader.read() == b'{"format":1,"content":[1]}'
    assert read_document(path, list[int]) == [2, 3]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "stored",
    [None, b"", b'{"format":1,"cont', b"[1]", b'{"format":1,"content":["a"]}', b"\xff\xfe"],
    ids=["missing", "empty", "cut short", "no envelope", "wrong type", "binary"],
)
def test_damage_names_the_file(tmp_path, stored):
    path = tmp_path / "numbers.json"
    if stored is not None:
        path.write_bytes(stored)
    with pytest.raises(DamagedError, match=r"numbers\.json"):
        read_document(path, list[int])


def test_a_later_format_is_not_damage(tmp_path):
    (tmp_path / "new.json").write_text('{"format": 2, "content": {}}')
    with pytest.raises(UserError, match="format 2") as caught:
        read_document(tmp_path / "new.json", list[int])
    assert not isinstance(caught.value, DamagedError)


def test_a_secret_keeps_its_mode(tmp_path):
    write_bytes(tmp_path / "token", b"secret", mode=0o600)
    assert stat.S_IMODE((tmp_path / "token").stat().st_mode) == 0o600


def test_a_folder_appears_only_when_it_is_whole(tmp_path):
    with staged_folder(tmp_path / "v1") as folder:
        (folder / "part").write_text("x")
        assert not (tmp_path / "v1").exists()
    assert (tmp_path / "v1/part").read_text() == "x"


def test_a_failed_folder_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError), staged_folder(tmp_path / "v1") as folder:
        (folder / "part").write_text(str(1 / 0))
    assert not list(tmp_path.iterdir())
