"""Check a certificate again, with no solver."""

import os
from pathlib import Path
from typing import Any

from robustcheck.api.arguments import read_time_limit
from robustcheck.api.deadline import within
from robustcheck.api.result import Result
from robustcheck.check import certificate as checker
from robustcheck.errors import InputError, located
from robustcheck.models.files import read_text
from robustcheck.models.loading import studies


def verify(certificate: Any, *, time_limit: float | None = None) -> Result:
    """Recompute every claim of a certificate: a file name, its parsed JSON, or a result.

    Returns the result as the checker derives it. Raises InvalidCertificate, naming the first claim or
    obligation that fails, and InputError for data that is not a whole certificate. Past `time_limit`
    seconds it raises Undecided.
    """
    return Result.of(within(read_time_limit(time_limit), lambda: _checked(certificate)))


def _checked(certificate: Any) -> checker.Certificate:
    if isinstance(certificate, checker.Certificate):
        certificate = certificate.to_dict()
    if isinstance(certificate, str) and certificate.lstrip().startswith("{\n"):  # as `to_json` writes it
        certificate = checker.parse_json(certificate)
    if hasattr(certificate, "document"):
        raise InputError("this is a model; `certify(model)` gives its certificate")
    if not isinstance(certificate, str | os.PathLike):
        return checker.verify(certificate)
    with located(str(certificate)):
        is_study = not os.path.exists(certificate) and str(certificate).lower() in studies()
        if is_study or Path(certificate).suffix.lower() in (".toml", ".nfg", ".tntp"):
            raise InputError("this is a model; `certify MODEL -o FILE` writes its certificate")
        return checker.verify(checker.parse_json(read_text(certificate)))
