import pytest


@pytest.fixture
def save_file(tmp_path):
    def write_content(content, name="log.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write_content
