"""The bundled case studies."""

import os
from pathlib import Path

from robustcheck.errors import InputError, unknown
from robustcheck.models.documents import parse_toml
from robustcheck.models.files import file_name, read_text, write_file
from robustcheck.models.loading import studies


def examples(name: str | None = None, to: str | os.PathLike[str] | None = None) -> dict[str, str] | Path:
    """The title of each study by name; or, given a name, copy that model file out and return the copy.

    `to` is a file or a folder, by default the current one. An existing file is never overwritten.
    """
    bundled = studies()
    if name is None:
        return {study: parse_toml(read_text(path)).get("title", "") for study, path in bundled.items()}
    if not isinstance(name, str) or name.lower() not in bundled:
        raise unknown("case study", name, bundled)
    target = Path(file_name(to or "."))
    if target.is_dir():
        target /= f"{name.lower()}.toml"
    if target.exists():
        raise InputError(f"{target} exists already; choose another place")
    write_file(target, read_text(bundled[name.lower()]))
    return target
