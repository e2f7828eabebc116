"""From a file name, a case study's name or a document to a model."""

import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from robustcheck.errors import InputError, located, shorten, unknown
from robustcheck.models.collector import few_collections
from robustcheck.models.documents import Document, Model, mapping, parse_toml, with_parameters
from robustcheck.models.files import holds_json, read_text

# The table that marks a kind of model, and the module whose `from_document` reads it.
READERS = {
    "players": "robustcheck.models.games.reader",
    "finite": "robustcheck.models.games.arrays",
    "recursion": "robustcheck.models.recursions.reader",
    "mdp": "robustcheck.models.recursions.mdp",
    "network": "robustcheck.models.networks.reader",
    "congestion": "robustcheck.models.networks.atomic",
}


@few_collections()
def from_document(document: Document) -> Model:
    keys = [key.lower() for key in mapping(document, "the model")]
    for key, module in READERS.items():
        if key in keys:
            return import_module(module).from_document(document)
    common = ("title", "parameters", "definitions", "point")
    if strange := [key for key in keys if key not in common]:
        raise unknown("key", strange[0], [*READERS, *common])
    raise InputError(f"this is not a model: it has none of the tables {', '.join(READERS)}")


def studies() -> dict[str, Path]:
    """The model file of each bundled case study, by name."""
    package = Path(__file__).resolve().parents[1]
    folder = package / "case_studies"
    if not folder.is_dir():  # In a checkout they lie beside the package; a wheel carries them inside it.
        folder = package.parent / "case_studies"
    return {path.parent.name: path for path in sorted(folder.glob("*/model.toml"))}


def model_path(source: str | os.PathLike[str]) -> Path:
    """A file, or else the bundled study of that name."""
    path = Path(source)
    if os.path.exists(path) and not os.path.isdir(path):
        return path
    if source == "" or "\n" in str(source):
        raise InputError(f"expected the name of a file or a case study, not the text {shorten(repr(source))}")
    bundled = studies()
    if str(source).lower() in bundled:
        return bundled[str(source).lower()]
    if os.path.isdir(path) or path.suffix or len(path.parts) > 1:
        raise InputError(
            f"{source}: {'this is a folder, not a file' if os.path.isdir(path) else 'no such file'}"
        )
    raise unknown("file or case study", source, bundled)


def _scalable(document: Document) -> Document:
    """A TNTP network with one more parameter, which multiplies every trip."""
    trips = [[*ends, f"{amount}*demand_scale"] for *ends, amount in document["network"]["demand"]]
    return document | {
        "parameters": document["parameters"] | {"demand_scale": 1},
        "network": document["network"] | {"demand": trips},
    }


def read_model(
    source: str | os.PathLike[str], parameters: Mapping[str, Any] | None = None, **tntp: Any
) -> Model:
    """Read a .toml, .nfg or .tntp file. `tntp` holds trips, toll_weight and length_weight."""
    path = model_path(source)
    suffix = path.suffix.lower()
    if holds_json(path):
        raise InputError(f"{source}: expected a model; a certificate goes to `verify` or `report`")
    if parameters and suffix == ".nfg":
        raise InputError(f"{source}: a .nfg file has no parameters to set")
    if suffix == ".tntp":
        network = import_module("robustcheck.models.networks.tntp").read_tntp(path, **tntp)
        if not parameters:
            return network
    with located(str(source)):
        if suffix == ".tntp":
            return from_document(with_parameters(_scalable(network.document()), parameters or {}))
        if suffix == ".nfg":
            from robustcheck.models.games.nfg import parse_nfg

            return parse_nfg(read_text(path))
        return from_document(with_parameters(parse_toml(read_text(path)), parameters or {}))
