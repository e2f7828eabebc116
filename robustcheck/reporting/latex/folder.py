"""Puts a finished report in place of an earlier one, and touches no other file.

The main file ends with a list of the files that were written with it, and their checksums. Only a file that
still has its listed checksum is ever replaced or removed.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from robustcheck.errors import InputError

_HEADING = b"% Written by robustcheck, which replaces only these files, and only if they are unchanged:\n"
_ENTRY = re.compile(r"^% ([0-9a-f]{16}) ((?:figures/|tables/)?[a-z-]+\.(?:tex|json|csv|pdf))$", re.MULTILINE)


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _owned(target: Path, main: str) -> set[str]:
    """The unchanged files of an earlier report. Its PDF counts even if it was built again by hand."""
    if not (target / main).is_file() or (target / main).is_symlink():
        return set()
    body, _, listing = (target / main).read_bytes().rpartition(_HEADING)
    entries = listing.decode(errors="replace")
    body += _ENTRY.sub("", entries).strip().encode()  # Text added below the list is an edit too.
    found = {
        name
        for checksum, name in _ENTRY.findall(entries)
        if (path := target / name).is_file() and not path.is_symlink()
        if checksum == _checksum(body if name == main else path.read_bytes())
    }
    return found | {"report.pdf"} if "report.tex" in found and (target / "report.pdf").is_file() else found


def _install(scratch: Path, target: Path, main: str) -> None:
    owned, fresh = _owned(target, main), []
    for name in sorted(path.relative_to(scratch).as_posix() for path in scratch.rglob("*") if path.is_file()):
        if name in owned or not os.path.lexists(old := target / name):
            fresh.append(name)
        elif not old.is_file() or old.read_bytes() != (scratch / name).read_bytes():
            raise InputError(
                f"{old} is not from an earlier report, or has been edited; move it, or choose another folder"
            )
    lines = [
        f"% {_checksum((scratch / name).read_bytes())} {name}\n" for name in fresh if name != "report.pdf"
    ]
    with (scratch / main).open("ab") as file:
        file.write(_HEADING + "".join(lines).encode())
    moves = [(target / name, scratch / f"old-{k}") for k, name in enumerate(owned)]
    _move_all(moves + [(scratch / name, target / name) for name in fresh])
    for folder in {(target / name).parent for name in owned} - {target}:
        with suppress(OSError):  # It still holds something.
            folder.rmdir()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or none."""
    made = []
    try:
        for source, place in moves:
            place.parent.mkdir(parents=True, exist_ok=True)
            os.replace(source, place)
            made.append((place, source))
    except BaseException:
        for place, source in reversed(made):
            os.replace(place, source)
        raise


@contextmanager
def staged(target: Path, main: str) -> Iterator[Path]:
    """A scratch folder, whose files replace the earlier report in `target` if the block succeeds."""
    try:
        parent = next(folder for folder in (target.absolute(), *target.absolute().parents) if folder.exists())
        with tempfile.TemporaryDirectory(prefix=".report-", dir=parent) as name:
            yield Path(name)
            _install(Path(name), target, main)
    except OSError as error:
        raise InputError(f"{target}: cannot write the report: {error.strerror}") from None
