"""The rule for certificates of kind "parametric"; docs/certificates/parametric.md specifies them."""

from typing import Any

from robustcheck.check.certificate import require
from robustcheck.check.jobs import job, remembered
from robustcheck.check.parametric.breaking import derive_breaking
from robustcheck.check.parametric.region import derive_region, domain_of
from robustcheck.check.spelling import fields, word
from robustcheck.errors import InputError
from robustcheck.formulas.printing import exact_text
from robustcheck.models.documents import Document, mapping, texts
from robustcheck.models.games.norms import read_norm
from robustcheck.models.parametric.family import Family


@remembered
def family_of(model: Any, names: tuple[str, ...]) -> Family:
    return Family(model.document(), names)


@job()
def derive(model: Any, question: Document, witness: Document) -> Document:
    if "players" not in model.document():
        raise InputError("parameters can be left symbolic only in a game given by formulas")
    read = fields(question, "the question", ["ask", "parameters", "point"], ["ranges", "norm"])
    word(read["ask"], "ask", ("region", "breaking-points"))
    read["parameters"] = texts(read["parameters"], "parameters")
    read |= {"norm": read_norm(read["norm"])} if "norm" in read else {}
    require(read == question, "the question is not spelt as specified")  # Reports quote it as it stands.
    family = family_of(model, tuple(question["parameters"]))
    point = family.read_point(mapping(question["point"], "point"))
    if question["ask"] == "region":
        require(len(question["ranges"]) == len(question["parameters"]), "each parameter has one range")
        domain = domain_of(family, question["ranges"])
        claims = derive_region(family, point, domain, question["norm"], witness)
    else:
        claims = derive_breaking(family, point, witness)
    claims["count"] = None if family.count is None else family.count.data
    shown = [symbol for player in family.players for symbol in player.variables]
    return claims | {"point": {symbol.data: exact_text(point[symbol]) for symbol in shown}}
