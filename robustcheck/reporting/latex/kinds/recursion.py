"""The report on a recursion: h∞, the Lyapunov function of each block, and the limit."""

from functools import partial
from itertools import combinations_with_replacement, product

from flint import fmpq, fmpq_mat

from robustcheck.check.certificate import Certificate
from robustcheck.check.recursions.contraction import pushes
from robustcheck.check.recursions.feedback import Feedback
from robustcheck.check.recursions.fields import Field
from robustcheck.check.recursions.forms import stack
from robustcheck.check.recursions.rule import scaling_limit
from robustcheck.check.recursions.stability import METHODS
from robustcheck.check.stochastic.witness import exact
from robustcheck.formulas.expression import Expr, apply, extremum, total, variable
from robustcheck.formulas.printing import to_text
from robustcheck.formulas.reals import Evaluation
from robustcheck.models.documents import Document
from robustcheck.reporting.figures.flows import draw_flow
from robustcheck.reporting.latex import stability
from robustcheck.reporting.latex.maths import bound, formula, inline, number, symbol, vector
from robustcheck.reporting.latex.models import named_values, parameter_sheets
from robustcheck.reporting.latex.parts import Content, Figure, Sheet
from robustcheck.reporting.latex.tables import MOST_ROWS, table
from robustcheck.reporting.latex.text import Tex

MOST_BLOCKS, MOST_ENTRIES = 4, 8  # that are written out


def _matrix(rows: list[list[str]]) -> Tex | None:
    """A small matrix, row by row, so that it can break across lines."""
    if len(rows) > 5:
        return None
    text = vector(vector(map(number, row)) for row in rows)
    return Tex(text.replace("{\\approx}", "") + "\\allowbreak\\text{ (rounded)}" * ("approx" in text))


def _lyapunov_matrix(block: Field) -> list[list[str]]:
    """The P with AᵀP + PA = -I, for a stable linear block."""
    a, places = stack(Feedback(block).rows, len(block)), list(product(range(len(block)), repeat=2))
    system = fmpq_mat([[a[k, i] * int(m == j) + a[m, j] * int(k == i) for k, m in places] for i, j in places])
    entries = system.solve(fmpq_mat([[-int(i == j)] for i, j in places])).entries()
    return [list(map(str, entries[k : k + len(block)])) for k in range(0, len(entries), len(block))]


def _lyapunov(block: Field, witness: Document) -> Expr | None:
    """The block's Lyapunov function, where it has a closed form of modest size."""
    if witness["method"] == "max-norm":
        pairs = zip(block.variables, witness["weights"], strict=True)
        return extremum("max", [apply("abs", x) / exact(w) for x, w in pairs])
    if witness["method"] in ("quadratic", "eigenvalues") and witness["matrix"] and len(block) <= 30:
        x, p = block.variables, witness["matrix"]
        pairs_of = combinations_with_replacement(range(len(x)), 2)
        return total(exact(p[i][j]) * (1 if i == j else 2) * (x[i] * x[j]) for i, j in pairs_of)
    return None


def _block(block: Field, witness: Document) -> Document:
    """The numbers of one block's argument, for recursion_block.tex. Other components are held fixed."""
    method, names = witness["method"], [symbol(x.data) for x in block.variables]
    found: Document = {"method": method, "names": vector(names), "witness": witness}
    found |= {
        key: vector(map(number, witness[key])) for key in ("direction", "multipliers") if witness.get(key)
    }
    if method == "signs":
        found["ends"] = [number(Evaluation({block.variables[0]: fmpq(z)})(block.h[0])) for z in (1, -1)]
    elif method == "eigenvalues":
        matrix = stack(Feedback(block).rows, len(block))
        coefficients = matrix.charpoly().coeffs()
        found["lyapunov"] = witness["matrix"] and formula(_lyapunov(block, witness))
        found["matrix"] = _matrix([list(map(str, row)) for row in matrix.tolist()])
        powers = (c * variable("lambda") ** k for k, c in reversed(list(enumerate(coefficients))))
        found["polynomial"] = formula(total(powers)) if len(block) <= MOST_ENTRIES else None
    elif method == "max-norm":
        found |= _weights(block, witness)
    elif method in ("quadratic", "piecewise-quadratic"):
        found["matrix"] = _matrix(witness["matrix"])
    elif method == "ray":
        value = Evaluation(dict(zip(block.variables, map(exact, witness["direction"]), strict=True)))
        found["image"] = vector(number(value(h)) for h in block.h)
    return found


def _weights(field: Field, witness: Document) -> Document:
    weights = list(map(exact, witness["weights"]))
    limits = (bound(str(push), up=True, digits=4) for push in pushes(field, weights))
    return {"weights": vector(map(number, weights)), "pushes": vector(limits)}


def _decisive_first(witnesses: list[Document], claims: Document) -> list[int]:
    """Places of the blocks: those that can only refute or are open, then the largest."""
    refuting = ("ray", "enclosed-ray", "volume", None)
    order = sorted(
        range(len(witnesses)),
        key=lambda k: (witnesses[k]["method"] not in refuting, -len(witnesses[k]["components"])),
    )
    return sorted(order[:MOST_BLOCKS]) if claims["assumptions"]["1ii"] == "proved" else order


def _stability(
    limit: Field, witnesses: list[Document], claims: Document
) -> list[tuple[Field, Document, bool | None]]:
    """The blocks to show, each with its witness and whether it is stable."""
    blocks, shown = limit.blocks(witnesses), []
    wanted = {"proved": True, "refuted": False}.get(claims["assumptions"]["1ii"])
    for k in _decisive_first(witnesses, claims):
        block, witness = blocks[k].alone(), witnesses[k]
        if wanted or (witness["method"] and METHODS[witness["method"]](block, witness)) is wanted:
            if witness["method"] == "eigenvalues":
                small = wanted and len(block) <= 3
                witness = {"method": "eigenvalues", "matrix": _lyapunov_matrix(block) if small else None}
            shown.append((block, witness, wanted))
            if not wanted:
                break
    return shown


def _convergence(field: Field, witness: Document) -> Document:
    if "blocks" not in witness:
        return {"form": "centre"} if "centre" in witness else {"form": "weights", **_weights(field, witness)}
    blocks = zip(field.blocks(witness["blocks"])[:MOST_BLOCKS], witness["blocks"], strict=False)
    return {"form": "blocks", "count": len(witness["blocks"]), "blocks": [_block(*pair) for pair in blocks]}


def _figure(field: Field, limit: Field | None, shown: list[tuple[Field, Document, bool | None]]) -> Figure:
    drawn, lyapunov = limit or field, None
    if shown:
        block, witness, _ = max(shown, key=lambda entry: len(entry[0]))
        if len(block) > 1 or len(drawn) > 2:
            drawn, lyapunov = block, _lyapunov(block, witness)
    name = "h_\\infty" if limit else "h"
    caption = f"The flow of ${name}$" + " in these components, with the others at $0$" * (
        len(field) > min(2, len(drawn))
    )
    caption += ". The orange curves are level sets of $V$" * (lyapunov is not None and len(drawn) > 1)
    draw = partial(draw_flow, drawn.variables, drawn.h, lyapunov, f"${name}$")
    return Figure("flow", Tex(f"{caption}."), draw, per_row=2)


def content(certificate: Certificate) -> Content:
    model, claims, witness = certificate.model, certificate.claims, certificate.witness
    field = Field(model.variables, model.drift)
    limit = scaling_limit(field) if "stability" in witness else None
    shown = _stability(limit, witness["stability"], claims) if limit else []
    columns = {
        "Drift $h$": model.drift,
        "Noise $\\sigma$": model.noise,
        "Bias $\\epsilon$": model.bias,
        "Start": model.start,
    }
    rows = [
        (inline(symbol(name)), *(inline(formula(column[k])) for column in columns.values()))
        for k, name in enumerate(model.names[:MOST_ROWS])
    ]
    limits = [
        (inline(symbol(name)), inline(formula(h)))
        for name, h in zip(model.names[:MOST_ROWS], limit.h if limit else (), strict=False)
    ]
    point, sheets = stability.limit_point(claims)
    values = stability.assumptions(claims) | {
        "components": table(("Component", *map(Tex, columns)), rows, len(field)),
        "names": named_values({"parameters": model.document().get("parameters", {})}),
        "timing": stability.timing(model, "component"),
        "limits": limits and table(("Component", Tex("$h_\\infty$")), limits, len(field)),
        "blocks": [_block(block, own) | {"stable": stable} for block, own, stable in shown],
        "block_count": len(witness.get("stability", ())),
        "point": point,
        "convergence": claims["convergence"] != "unproved" and _convergence(field, witness["convergence"]),
    }
    full = (
        (
            name,
            *(to_text(column[k], 30_000) for column in columns.values()),
            limit and to_text(limit.h[k], 30_000),
        )
        for k, name in enumerate(model.names)
    )
    sheets += [Sheet("components", ("component", "drift", "noise", "bias", "start", "scaling_limit"), full)]
    sheets += parameter_sheets(model.document())
    return Content(values, stability.facts(claims), [_figure(field, limit, shown)], sheets)
