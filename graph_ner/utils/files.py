"""Text file reading with located errors, atomic writes, and content hashes."""

import codecs
import io
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import xxhash

from graph_ner.errors import GraphNerError
from graph_ner.limits import MAX_LINE_CHARACTERS

_ACL_ATTRIBUTE = "system.posix_acl_access"
_DECODE_ERROR_HANDLER = "graph_ner.mark"
_DECODE_ERROR_MARKER = "\0\udc00"


def _mark_decode_error(error: UnicodeError) -> tuple[str, int]:
    """Insert the cause of `error` into the text, where `stream_lines` finds its line number.

    Streams decode in blocks, so the exception itself does not identify the line.
    """
    if not isinstance(error, UnicodeDecodeError):
        raise error
    cause = f"{error.reason} at byte 0x{error.object[error.start]:02x}"
    return f"{_DECODE_ERROR_MARKER}{cause}\0", error.end


codecs.register_error(_DECODE_ERROR_HANDLER, _mark_decode_error)


def get_text_codec(encoding: str) -> str:
    """Return the codec for `encoding`. UTF-8 is read with or without a byte-order mark."""
    return "utf-8-sig" if encoding.lower().replace("-", "") == "utf8" else encoding


def read_lines(
    path: Path, encoding: str | None = None, *, newline: str | None = None
) -> Iterator[tuple[int, str]]:
    """Read a text file line by line.

    Args:
        path: The file.
        encoding: The value of `--encoding`, or None for a file that is always UTF-8.
        newline: Passed to `open`. With a line feed, carriage returns stay in the lines.

    Yields:
        Each line's number, from 1, and its text without the line end.

    Raises:
        GraphNerError: The file cannot be read, `encoding` is unknown, or as for `stream_lines`.
    """
    try:
        with path.open(encoding=get_text_codec(encoding or "utf-8"), newline=newline) as stream:
            yield from stream_lines(stream, str(path), has_encoding_option=encoding is not None)
    except OSError as error:
        raise GraphNerError(f"{path}: {error.strerror}") from None
    except LookupError:
        raise GraphNerError(f"--encoding {encoding}: no such text encoding") from None


def stream_lines(
    stream: TextIO, name: str, *, has_encoding_option: bool = True
) -> Iterator[tuple[int, str]]:
    """Read an open text stream line by line.

    Args:
        stream: A stream that has not been read from.
        name: Its name in error messages.
        has_encoding_option: Whether error messages may suggest `--encoding`.

    Yields:
        Each line's number, from 1, and its text without the line end.

    Raises:
        GraphNerError: A line cannot be decoded, contains NUL or reaches `MAX_LINE_CHARACTERS`.
    """
    hint = "Save it as UTF-8"
    if has_encoding_option:
        hint += ", or specify its encoding: --encoding utf-16, --encoding cp1252"
    encoding = str(stream.encoding).removesuffix("-sig")
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors=_DECODE_ERROR_HANDLER)
    line_number = 0
    try:
        for line_number, line in enumerate(
            iter(lambda: stream.readline(MAX_LINE_CHARACTERS), ""), 1
        ):
            if "\0" in line:
                cause = line.partition(_DECODE_ERROR_MARKER)[2].partition("\0")[0]
                message = (
                    f"not {encoding} text ({cause})" if cause else "a NUL character, so not text"
                )
                raise GraphNerError(f"{name}:{line_number}: {message}. {hint}")
            if len(line) == MAX_LINE_CHARACTERS:
                raise GraphNerError(
                    f"{name}:{line_number}: the line reaches the limit of "
                    f"{MAX_LINE_CHARACTERS:,} characters"
                )
            yield line_number, line.removesuffix("\n")
    except UnicodeError as error:  # UTF-16 without a byte-order mark bypasses the handler
        raise GraphNerError(
            f"{name}:{line_number + 1}: not {encoding} text ({error}). {hint}"
        ) from None


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return the lines of `read_lines(path, encoding)`, joined by line feeds."""
    return "\n".join(line for _, line in read_lines(path, encoding))


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces `path` only if the block succeeds.

    Missing parent directories are created. An existing file keeps its permissions, and its
    replacement is private until it is complete.

    Raises:
        GraphNerError: An `OSError` occurred, in the block or during the replacement.
    """
    if path.exists() and not path.is_file() and not path.is_dir():
        yield path  # a pipe or device, such as /dev/stdout, must not be replaced
        return
    target = path.resolve()
    temporary_path = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            if target.is_file():
                temporary_path.touch(mode=0o600, exist_ok=False)
            yield temporary_path
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
            if target.is_file():
                _copy_permissions(target, temporary_path)
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise GraphNerError(f"cannot write {path}: {error.strerror or error}") from None


def _copy_permissions(source: Path, destination: Path) -> None:
    """Copy the mode, group, owner and access control list, as far as the system permits."""
    status = source.stat()
    mode = status.st_mode & 0o777
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(destination, owner, group)
    if hasattr(os, "setxattr"):
        with suppress(OSError):
            os.removexattr(destination, _ACL_ATTRIBUTE)  # inherited from the directory
    if destination.stat().st_gid != status.st_gid:
        mode &= ~0o070 | (mode & 0o007) << 3  # the new group gets no more than other users had
    elif hasattr(os, "setxattr"):
        with suppress(OSError):
            os.setxattr(destination, _ACL_ATTRIBUTE, os.getxattr(source, _ACL_ATTRIBUTE))
    with suppress(OSError):  # FAT and some network file systems have no modes
        destination.chmod(mode)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def check_not_an_input(output: Path, *inputs: Path) -> None:
    """Raise `GraphNerError` if `output` is the same file as one of `inputs`."""
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise GraphNerError(f"{output} is also an input. Choose a different output path.")


def hash_files(*paths: Path) -> str:
    """Return the hexadecimal XXH3-128 digest of the concatenated contents of `paths`."""
    hasher = xxhash.xxh3_128()
    for path in paths:
        with path.open("rb") as stream:
            while block := stream.read(1 << 20):
                hasher.update(block)
    return hasher.hexdigest()
