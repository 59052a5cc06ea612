import pytest

from poisonlab import InputError
from poisonlab.io.atomic import validate_output_path, write_atomically


@pytest.fixture
def input_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "log.csv"
    path.write_text("original")
    (tmp_path / "symlink.csv").symlink_to(path)
    (tmp_path / "hardlink.csv").hardlink_to(path)
    (tmp_path / "directory_link").symlink_to(tmp_path)
    return path


@pytest.mark.parametrize(
    "alias",
    [
        "log.csv",
        "new/../log.csv",
        "symlink.csv",
        "hardlink.csv",
        "new/../hardlink.csv",
        "new/../directory_link/log.csv",
    ],
)
def test_output_that_aliases_an_input_is_rejected(input_path, alias):
    for output, source in [(alias, input_path), (input_path, alias)]:
        with pytest.raises(InputError, match=r"--out .* would overwrite"):
            validate_output_path("--out", output, [source])


def test_distinct_output_is_written_without_extra_directories(input_path):
    validate_output_path("--out", "new/../edited.csv", [input_path])
    with write_atomically("new/../edited.csv") as temporary_path:
        temporary_path.write_text("edited")
    assert input_path.with_name("edited.csv").read_text() == "edited"
    assert not input_path.with_name("new").exists()


def test_failed_write_keeps_the_previous_file(input_path):
    with pytest.raises(ZeroDivisionError), write_atomically(input_path) as temporary_path:
        temporary_path.write_text("partial")
        raise ZeroDivisionError
    assert input_path.read_text() == "original"
    assert not list(input_path.parent.glob(".partial-*"))
