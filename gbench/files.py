"""Reading what people save, and writing so that no kill, full disk or second command tears it."""

import hashlib
import io
import json
import os
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from gbench import paths
from gbench.errors import GbenchError

# A killed command's kernel takes about a second to notice and let go.
LOCK_WAIT_S = 3

RecordT = TypeVar("RecordT", bound=BaseModel)


class Log(Generic[RecordT]):
    """A file that grows by one record a line. A line that a full disk cut off spoils no other."""

    def __init__(self, path: Path, record: type[RecordT]) -> None:
        self._path, self._record = path, record
        self._file: BinaryIO | None = None  # kept open, since each model call adds two lines

    def read(self) -> Iterator[RecordT]:
        with suppress(FileNotFoundError), self._path.open("rb") as lines:
            for line in lines:
                with suppress(ValidationError):
                    yield self._record.model_validate_json(line)

    def add(self, record: RecordT) -> None:
        line = record.model_dump_json(exclude_defaults=True).encode() + b"\n"
        file, self._file = self._file, None  # after a failed write, the end is looked at again
        if file is None:
            file = self._path.open("a+b", buffering=0)
            weakref.finalize(self, file.close)
            file.seek(max(file.tell() - 1, 0))
            line = line if file.read(1) in (b"", b"\n") else b"\n" + line
        while line:
            line = line[file.write(line) :]
        self._file = file


def check_size(path: Path, max_bytes: int, size: int | None = None) -> None:
    """`size` is what the file holds, where it is packed."""
    if (size or path.stat().st_size) > max_bytes:
        raise GbenchError(f"{paths.shown(path)} is over the limit of {max_bytes / 1e6:g} MB")


def read_text(path: Path, max_bytes: int = 1_000_000, newline: str | None = None) -> str:
    """A file that a person saved, as UTF-8 or, as PowerShell and Notepad do, as UTF-16."""
    try:
        check_size(path, max_bytes)
        content = path.read_bytes()
        encoding = json.detect_encoding(content)
        return io.TextIOWrapper(io.BytesIO(content), encoding, newline=newline).read()
    except OSError as error:
        raise GbenchError(f"{paths.shown(path)} cannot be read: {error.strerror}") from None
    except UnicodeError:
        kind = "CSV UTF-8" if path.suffix.lower() == ".csv" else "UTF-8"  # as Excel's menu has it
        raise GbenchError(f"{paths.shown(path)} is not UTF-8 text: save it as {kind}") from None


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def digest(content: bytes, length: int = 8) -> str:
    return hashlib.sha256(content).hexdigest()[:length]


def stamp(path: Path) -> tuple[int, int, int]:
    """Differs after any write, even by a program that sets the time of modification back."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def file_digests(folder: Path, names: Iterable[object]) -> dict[str, str]:
    """A digest of each setting that names a file in `folder`, so that a resume notices an edit."""
    files = [name for name in names if isinstance(name, str) and (folder / name).is_file()]
    return {f"file {name}": digest((folder / name).read_bytes()) for name in files}


@contextmanager
def lock(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path).acquire(timeout=LOCK_WAIT_S)
    except Timeout:
        raise GbenchError(
            f"another gbench command is using {path.parent}; wait for it, or pass another --out-dir"
        ) from None
    with held:
        yield
