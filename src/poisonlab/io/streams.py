"""Opens a file that may be compressed, and reads its text in chunks of whole lines."""

import codecs
import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path, PurePath
from typing import IO

from poisonlab.validation import InputError

FIRST_CHUNK_BYTES, CHUNK_BYTES = 2**20, 2**23
CHUNK_LINES = 2**18
CODEC_MODULES = {
    ".gz": "gzip",
    ".bz2": "bz2",
    ".xz": "lzma",
    ".zst": "compression.zstd",
    ".zstd": "compression.zstd",
}


@contextmanager
def open_binary(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """Yield the decompressed stream of `path`, and the lower-case suffix of its contents.

    Raises:
        InputError: If the file cannot be opened, or if the body of the `with` statement fails.
    """
    suffix, name = path.suffix.lower(), path.stem
    try:
        with ExitStack() as stack:
            if suffix == ".zip":
                from zipfile import ZipFile

                archive = stack.enter_context(ZipFile(path))
                files = [member.filename for member in archive.infolist() if not member.is_dir()]
                stream = archive.open(name := _select_member(path, files))
            elif {".tar", ".tgz"} & {suffix, PurePath(name).suffix.lower()}:
                import tarfile

                tar = stack.enter_context(tarfile.open(path))
                files = [member.name for member in tar if member.isfile()]
                stream = tar.extractfile(name := _select_member(path, files))  # type: ignore[assignment]
            elif suffix == ".lz4":
                import pyarrow

                stream = io.BufferedReader(pyarrow.input_stream(path, "lz4"))
            elif suffix in CODEC_MODULES:
                stream = import_module(CODEC_MODULES[suffix]).open(path)
            else:
                stream, name = path.open("rb"), path.name
            yield stack.enter_context(stream), PurePath(name).suffix.lower()
    except InputError, MemoryError:
        raise
    except UnicodeError as error:
        content = getattr(error, "object", b"")
        remedy = "give --encoding cp1252 for a file from Excel on Windows"
        if content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            remedy = "give --encoding utf-16"
        elif 0 in content:
            remedy = "it is binary, so give it the suffix of its format, such as .xlsx or .gz"
        raise InputError(f"{path} is not text in the expected encoding; {remedy}") from None
    except Exception as error:  # Each codec and parser has its own exception classes.
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"cannot read {path}: {reason!r}") from error


def _select_member(path: Path, names: list[str]) -> str:
    # macOS adds hidden metadata files to an archive.
    names = [name for name in names if not PurePath(name).name.startswith(".")]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files; expected one, so extract the table")
    return names[0]


def read_chunks(stream: IO[bytes], encoding: str, has_line_feeds: bool = True) -> Iterator[bytes]:
    """Yield the text of `stream` as UTF-8 without a byte-order mark, in chunks of whole lines."""
    is_utf8 = encoding == "utf-8" and has_line_feeds
    text = None if is_utf8 else io.TextIOWrapper(stream, encoding)

    def read_lines(size: int) -> bytes:
        if text:
            return (text.read(size) + text.readline()).encode()
        if not isinstance(getattr(stream, "raw", None), io.FileIO):
            return stream.read(size) + stream.readline()
        # A plain file can be searched for the end of the line first, which saves a copy.
        start = stream.tell()
        stream.seek(start + size)
        size += len(stream.readline())
        stream.seek(start)
        return stream.read(size)

    yield (chunk := read_lines(FIRST_CHUNK_BYTES).removeprefix(codecs.BOM_UTF8))
    # A parsed row takes about the same memory however short its line is.
    size = min(CHUNK_BYTES, CHUNK_LINES * (1 + len(chunk) // (1 + chunk.count(b"\n"))))
    while chunk := read_lines(size):
        yield chunk
