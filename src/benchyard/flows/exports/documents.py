"""Gathers JSON documents in a temporary file, so that a bad one is found before any is sent."""

import gzip
import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from benchyard.errors import InputError
from benchyard.files import label_of
from benchyard.formats.documents import as_line, read_documents
from benchyard.formats.reader import FormatError

NO_DOCUMENTS = "The files hold no documents. Check the step that writes them."
_GZIP_LEVEL = 6


@dataclass(frozen=True)
class Gathered:
    """Documents as gzipped JSON Lines. The same documents have the same `digest`."""

    file: IO[bytes]
    count: int
    digest: str

    def lines(self) -> Iterator[bytes]:
        self.file.seek(0)
        with gzip.GzipFile(fileobj=self.file, mode="rb") as unpacked:
            yield from unpacked


def documents_in(paths: Iterable[Path], *, as_rows: bool = False) -> Iterator[Any]:
    """Yields the documents of these files. With `as_rows`, each must be an object."""
    for path in paths:
        label = label_of(path, Path.cwd())
        try:
            with path.open("rb") as file:
                for number, document in enumerate(read_documents(file), 1):
                    if as_rows:
                        check_row(document, f"{label}: document {number:,}")
                    yield document
        except OSError as error:
            raise InputError(f"cannot read {label}: {error.strerror}") from None
        except FormatError as error:
            raise InputError(
                f"{label} is not JSON ({error}); documents come as JSON Lines or a JSON list"
            ) from None


def check_row(document: object, subject: str) -> None:
    if not isinstance(document, Mapping):
        raise InputError(f'{subject} is no object; write a row as {{"column": value}}')


@contextmanager
def gathered(documents: Iterable[object]) -> Iterator[Gathered]:
    """Gives all the documents in a temporary file, which stands at its start."""
    digest = hashlib.sha256()
    count = 0
    with tempfile.TemporaryFile() as file:
        with gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) as packed:
            for count, document in enumerate(documents, 1):
                try:
                    line = as_line(document)
                except (TypeError, ValueError, RecursionError) as error:
                    raise InputError(
                        f"document {count:,} cannot be JSON ({error}); convert that value first"
                    ) from None
                packed.write(line)
                digest.update(line)
        file.seek(0)
        yield Gathered(file, count, digest.hexdigest())
