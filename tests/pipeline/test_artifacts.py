import pandas as pd
import pytest

from poisonlab import InputError
from poisonlab.io.atomic import write_atomically
from poisonlab.pipeline.artifacts import read_artifact, write_artifact

TABLE = pd.DataFrame({"name": ["a", "0" * 64], "value": [1.5, 2.5]})


def test_artifact_is_plain_parquet(tmp_path):
    write_artifact(TABLE, tmp_path / "a.parquet")
    assert read_artifact(tmp_path / "a.parquet").equals(TABLE)
    assert pd.read_parquet(tmp_path / "a.parquet").equals(TABLE)


def test_any_changed_or_missing_byte_is_detected(tmp_path):
    file = tmp_path / "a.parquet"
    write_artifact(TABLE, file)
    content = file.read_bytes()
    for offset in range(0, len(content), 7):
        for damaged in (
            content[:offset],
            content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :],
        ):
            file.write_bytes(damaged)
            with pytest.raises(InputError, match=r"a\.parquet is damaged"):
                read_artifact(file)


def test_failed_write_keeps_the_old_file(tmp_path):
    file = tmp_path / "a.txt"
    file.write_text("old")
    with pytest.raises(OSError), write_atomically(file) as temporary_path:
        temporary_path.write_text("ne")
        raise OSError("No space left on device")
    assert [(f.name, f.read_text()) for f in tmp_path.iterdir()] == [("a.txt", "old")]
