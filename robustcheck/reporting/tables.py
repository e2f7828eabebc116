"""Tables as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_NUMBER = re.compile(r"[-+]?([0-9.]+([eE][-+]?[0-9]+)?|inf)")


def cell(value: object) -> object:
    """A value that a spreadsheet shows as it is: text that it would run as a formula gets a leading quote."""
    risky = isinstance(value, str) and (value[:1] in ("\t", "\r") or value.lstrip()[:1] in tuple("=+-@"))
    return f"'{value}" if risky and not _NUMBER.fullmatch(str(value)) else value


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(cell, header))
    writer.writerows(map(cell, row) for row in rows)
    return out.getvalue().encode(errors="replace").decode()  # JSON can hold half a character; UTF-8 cannot.
