"""Plain text for each kind of certificate: the module named after the kind has `describe`."""

from importlib import import_module

from robustcheck.check.certificate import Certificate
from robustcheck.errors import printable


def describe(certificate: Certificate, label: str = "") -> str:
    """`label` goes in front of the title."""
    body = import_module(f"{__name__}.{certificate.kind}").describe(certificate)
    text = f"{label}{printable(certificate.model.title)}\n\n{body}" if certificate.model.title else body
    return "\n".join(map(printable, text.split("\n")))
