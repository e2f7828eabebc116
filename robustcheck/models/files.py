"""Reading and writing whole files."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from robustcheck.errors import InputError, shorten

MAX_BYTES = 256 * 2**20


def file_name(path: Any) -> str:
    """`open` would take a number for a file that is open already, and close it."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the name of a file or folder, not {shorten(repr(path))}")
    return os.fspath(path)


def holds_json(path: str | os.PathLike[str]) -> bool:
    """By its name or its first character, with which no model file can start. A pipe is left unread."""
    if Path(path).suffix.lower() == ".json":
        return True
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(1000).lstrip().startswith("{")
    return False


def read_text(path: str | os.PathLike[str]) -> str:
    """A UTF-8 file, with or without a byte-order mark, in any line ending. The caller names the place."""
    path = file_name(path)
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except UnicodeDecodeError:
        raise InputError("the file is not UTF-8 text; save it with the encoding UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"cannot read the file: {error}") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"the file is too large (the limit is {MAX_BYTES >> 20} MB)")
    return text


def check_outputs(outputs: Sequence[str | os.PathLike[str]], *inputs: str | os.PathLike[str] | None) -> None:
    """Refuse, before any work is done, files that could not be written or that would replace an input."""
    for output in map(file_name, outputs):
        if output == "-":
            raise InputError(
                "'-' does not stand for standard output here; name a file, or leave the option out"
            )
        if os.path.isfile(output) and any(
            name and os.path.isfile(name) and os.path.samefile(output, name) for name in inputs
        ):
            raise InputError(f"{output} is an input of this command; choose another output")
        if output.lower().endswith((".tntp", ".nfg")):
            raise InputError(f"{output}: that format is only read; choose another output")
        if not output or os.path.isdir(output):
            raise InputError(f"'{output}': cannot write the file: expected a file's name, not a folder's")
        if not all(
            os.path.isdir(os.path.dirname(name) or ".") for name in (output, os.path.realpath(output))
        ):
            raise InputError(f"{output}: cannot write the file: there is no such folder")
        is_device = os.path.exists(output) and not os.path.isfile(output)
        needed = [output] if is_device else [output, os.path.dirname(os.path.realpath(output))]
        if any(os.path.exists(name) and not os.access(name, os.W_OK) for name in needed):
            raise InputError(f"{output}: cannot write the file: it or its folder is read-only")
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise InputError("the outputs need different files; choose another output")


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace a file in one step, so that a failure leaves the earlier one intact."""
    data = content.encode() if isinstance(content, str) else content
    target = Path(os.path.realpath(file_name(path)))
    draft = target.parent / f".{os.urandom(16).hex()}.part"
    try:
        if Path(path).exists() and not Path(path).is_file():  # A pipe or device must not be replaced.
            Path(path).write_bytes(data)
            return
        try:
            draft.touch(mode=target.stat().st_mode & 0o777 if target.exists() else 0o666)
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write the file: {error.strerror}") from None
