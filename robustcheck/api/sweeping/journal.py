"""The finished cells of a sweep, appended to a file as they come, so that it can be resumed.

The first line binds the file to one sweep. Each other line is JSON: a first cell, and the rows from there on.
"""

import hashlib
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from robustcheck.errors import InputError

MARK = b"robustcheck-sweep 1 "


def _is_row(row: Any, width: int) -> bool:
    verdict, margin, detail, *shares = row
    numeric = all(x is None or type(x) is float for x in (margin, *shares))
    return len(row) == width and type(verdict) is type(detail) is str and numeric


class Journal:
    """Opens or creates the file, and puts the rows that it holds into `rows`, which has a place per cell."""

    def __init__(self, path: Path, task: str, rows: list[Any], width: int, restart: bool) -> None:
        self.path, self._head = path, MARK + hashlib.sha256(task.encode()).hexdigest().encode() + b"\n"
        try:
            self._file = open(path, "a+b")  # noqa: SIM115 (It stays open, and locked, until `close`.)
        except OSError as error:
            raise InputError(f"{path}: cannot write the file: {error.strerror}") from None
        try:
            self._lock()
            self._read(rows, width, restart)
        except BaseException:
            self._file.close()
            raise

    def _lock(self) -> None:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{self.path}: another sweep is writing this file") from None
            except OSError:  # Some network file systems have no locks.
                pass

    def _read(self, rows: list[Any], width: int, restart: bool) -> None:
        self._file.seek(0)
        head = self._file.readline(len(self._head))
        if not (head.startswith(MARK) or MARK.startswith(head)):
            raise InputError(f"{self.path} is in the way, and is not a sweep's journal; move it")
        if restart or len(head) < len(self._head):
            self._file.truncate(0)
            self._write(self._head)
            return
        if head != self._head:
            raise InputError(
                f"{self.path} holds an unfinished sweep of a different model, grid or settings, or from another "
                "release; put them back to resume it, or discard it with --restart"
            )
        end = len(head)
        for number, line in enumerate(self._file, 2):
            if not line.endswith(b"\n"):  # The sweep was stopped in the middle of this line.
                break
            try:
                start, part = json.loads(line)
                if not 0 <= start <= len(rows) - len(part) or not all(_is_row(row, width) for row in part):
                    raise ValueError
                rows[start : start + len(part)] = part
            except (ValueError, TypeError, RecursionError):
                raise InputError(
                    f"{self.path}: line {number} is damaged; delete it, or use --restart"
                ) from None
            end += len(line)
        self._file.truncate(end)

    def _write(self, data: bytes) -> None:
        try:
            self._file.write(data)
            self._file.flush()
            os.fsync(self._file.fileno())
        except OSError as error:
            raise InputError(f"{self.path}: cannot write the file: {error.strerror}") from None

    def add(self, start: int, rows: list[Any]) -> None:
        self._write(json.dumps([start, rows]).encode() + b"\n")

    def close(self) -> None:
        with suppress(OSError):  # A failed write has been reported already.
            self._file.close()
