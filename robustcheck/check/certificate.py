"""The certificate format, and the one way to issue or verify a certificate.

A certificate is a model, a question about it, a witness, and claims. The rule for its `kind` derives the
claims from the other three. Verifying derives them again and compares, so no stored claim is trusted.
"""

import json
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from robustcheck.errors import InputError, InvalidCertificate, Undecided, shorten
from robustcheck.models.collector import few_collections
from robustcheck.models.documents import Document, Model
from robustcheck.models.loading import from_document

FORMAT, VERSION = "robustcheck-certificate", 1
ENVELOPE = ("format", "version", "kind", "model", "question", "witness")
NOTE = "#note"  # A field of this name, at any depth, is prose for people: it claims nothing.

# Each module has derive(model, question, witness) -> claims. Both arguments are untrusted document data.
RULES = {
    "point": "robustcheck.check.games.point",
    "comparison": "robustcheck.check.games.comparison",
    "equilibria": "robustcheck.check.equilibria.rule",
    "parametric": "robustcheck.check.parametric.rule",
    "learning": "robustcheck.check.learning.rule",
    "recursion": "robustcheck.check.recursions.rule",
    "mdp": "robustcheck.check.mdps.rule",
    "learner": "robustcheck.check.learner",
    "network": "robustcheck.check.networks.rule",
}


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """Checked claims. Only `issue` and `verify` make one."""

    kind: str
    model: Any
    question: Document
    witness: Document
    claims: Document

    def to_dict(self) -> Document:
        return self._without_model() | {"model": self.model.document()}

    def to_json(self) -> str:
        """JSON with one top-level field per line."""
        return self.json_with(json.dumps(self.model.document()))

    def json_with(self, model: str) -> str:
        """`to_json`, given the model's own JSON, which several certificates may share."""
        fields = {key: json.dumps(value) for key, value in self._without_model().items()} | {"model": model}
        return "{\n" + ",\n".join(f" {json.dumps(key)}: {text}" for key, text in fields.items()) + "\n}\n"

    def _without_model(self) -> Document:
        stated = {"question": self.question, "witness": self.witness}
        return {"format": FORMAT, "version": VERSION, "kind": self.kind, **self.claims, **stated}


def require(holds: object, obligation: str) -> None:
    """Reject the certificate unless `holds`; `obligation` says what is wrong with it."""
    if not holds:
        raise InvalidCertificate(obligation)


@few_collections()
def issue(kind: str, model: Model, question: Document, witness: Document) -> Certificate:
    """Have the checker decide. Raises InvalidCertificate when the witness does not hold."""
    claims = import_module(RULES[kind]).derive(model, question, witness)
    return Certificate(kind, model, question, witness, claims)


def parse_json(text: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> Document:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("a field is given twice")
        return found

    try:
        return json.loads(text, object_pairs_hook=unique, parse_float=str, parse_constant=str)
    except ValueError as error:
        raise InputError(f"not a whole JSON certificate (is it truncated?): {shorten(error, 200)}") from None


def verify(stored: Any) -> Certificate:
    """Check stored data. Raises InputError for a non-certificate, InvalidCertificate for a false one."""
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError("this is not a robustcheck certificate")
    if missing := [key for key in ENVELOPE if key not in stored]:
        raise InputError(f"the certificate is incomplete: it has no '{missing[0]}'")
    if stored["version"] != VERSION or stored["version"] is True:
        raise InputError(
            f"format version {shorten(repr(stored['version']))} is unknown; this release reads {VERSION}"
        )
    if not isinstance(stored["kind"], str) or stored["kind"] not in RULES:
        raise InputError(f"unknown kind of certificate: {shorten(stored['kind'])}")
    try:
        certificate = issue(
            stored["kind"], from_document(stored["model"]), stored["question"], stored["witness"]
        )
    except InvalidCertificate:
        raise
    except (InputError, Undecided) as error:
        raise InvalidCertificate(str(error)) from None
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        raise InvalidCertificate(
            f"the model, question or witness is malformed ({shorten(repr(error))})"
        ) from None
    claimed = {key: value for key, value in stored.items() if key not in ENVELOPE}
    if fault := _difference(claimed, certificate.claims):
        raise InvalidCertificate(fault.lstrip("."))
    return certificate


def _difference(stored: Any, derived: Any) -> str | None:
    """The place where the stored claims first differ from the derived ones, and how."""
    if isinstance(stored, dict) and isinstance(derived, dict):
        for key in derived | stored:
            if key == NOTE:
                continue
            if key not in stored or key not in derived:
                return f".{shorten(key)} {'does not follow' if key in stored else 'is missing'}"
            if fault := _difference(stored[key], derived[key]):
                return f".{shorten(key)}{fault}"
    elif isinstance(stored, list) and isinstance(derived, list):
        if len(stored) != len(derived):
            return f" has {len(stored)} entries, the checker finds {len(derived)}"
        for index, pair in enumerate(zip(stored, derived, strict=True)):
            if fault := _difference(*pair):
                return f"[{index}]{fault}"
    elif type(stored) is not type(derived) or stored != derived:
        return f" is stated as {shorten(stored)}, the checker finds {shorten(derived)}"
    return None
