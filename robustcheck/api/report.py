"""A LaTeX report on a model or a certificate."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from robustcheck.api.certify import certify
from robustcheck.api.result import Result
from robustcheck.api.verify import verify
from robustcheck.check.certificate import Certificate
from robustcheck.errors import InputError, InvalidCertificate, Undecided, shorten
from robustcheck.models.collector import few_collections
from robustcheck.models.files import file_name, holds_json
from robustcheck.reporting.latex import building
from robustcheck.reporting.latex.document import content_of, render
from robustcheck.reporting.latex.folder import staged
from robustcheck.reporting.latex.parts import Figure
from robustcheck.reporting.tables import to_csv

HEADINGS = {"region": "Over ranges of the parameters", "guarantee": "What is proved about learning"}


class Report(NamedTuple):
    """Where the files are. `pdf` is None if no TeX engine was found or none was asked for."""

    tex: Path
    pdf: Path | None
    result: Result
    cross_check: str | None


@few_collections()
def report(
    model: Any,
    output: str | os.PathLike[str],
    at: Any = None,
    *,
    norm: Any = None,
    parameters: Mapping[str, Any] | None = None,
    fragment: bool = False,
    pdf: bool = True,
    simulate: bool = True,
    runs: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    **tntp: Any,
) -> Report:
    """Write report.tex with its figures, tables and certificates into the folder `output`, and build the PDF.

    `model` is anything that `certify` takes, a result, or a certificate's file or data. With `fragment`, only
    proposition.tex and proposition.json are written. A failure leaves the folder as it was.
    """
    sizes, target = None, Path(file_name(output))
    if simulate and not fragment:
        from robustcheck.simulation.runs import Job

        sizes = {key: x for key, x in {"runs": runs, "steps": steps, "seed": seed}.items() if x is not None}
        job = Job(**sizes)  # type: ignore[arg-type]
        sizes = {key: getattr(job, key) for key in sizes}
    result = _result(model, at, norm, parameters, tntp)
    main, verdict = "proposition.tex" if fragment else "report.tex", None
    engine = building.find_engine() if pdf and not fragment else None
    with staged(target, main) as folder:
        if fragment:
            result.save(folder / "proposition.json")
            text: str = render("fragment", result, content_of(result))
        else:
            text, verdict = _whole(result, sizes, folder)
        (folder / main).write_bytes(text.encode("ascii"))
        if engine:
            building.compile_pdf(folder, engine)
    return Report(target / main, target / "report.pdf" if engine else None, result, verdict)


def _result(model: Any, at: Any, norm: Any, parameters: Any, tntp: Mapping[str, Any]) -> Result:
    is_file = isinstance(model, str | os.PathLike) and holds_json(model)
    is_stored = is_file or (isinstance(model, Mapping) and "witness" in model)
    if not is_stored and not isinstance(model, Certificate):
        return certify(model, at, norm=2 if norm is None else norm, parameters=parameters, **tntp)
    if at is not None or norm or parameters or any(tntp.values()):
        raise InputError(
            "a certificate is reported as it stands; give the model to change its point, norm or parameters"
        )
    try:
        return verify(model) if is_stored else Result.of(model)
    except InvalidCertificate as error:
        raise InputError(f"{model if is_file else 'report'}: the certificate is invalid: {error}") from None


def _region(result: Result) -> Certificate | None:
    """The robust region, for a model that states ranges and is certified at its own point."""
    game = result.model
    if result.kind == "point" and game.kind == "game" and "ranges" in game.document():
        from robustcheck.api.region import region

        with suppress(InputError, Undecided):
            if game.read_point(result.question["point"]) == game.read_point(None):
                return region(game, norm=result.question["norm"])
    return None


def _informative(learning: Certificate | None) -> Certificate | None:
    """The learning certificate, unless it claims nothing."""
    silent = (
        learning
        and learning.claims["verdict"] == "undecided"
        and learning.claims.get("probability", "0") == "0"
    )
    return None if silent else learning


def _save(folder: Path, result: Certificate, companions: Mapping[str, Certificate]) -> None:
    """The certificates share one model, which is slow to write out if it is a large table."""
    model = json.dumps(result.model.document())
    for name, certificate in {"certificate": result, **companions}.items():
        (folder / f"{name}.json").write_bytes(certificate.json_with(model).encode())


def _drawn(figures: Iterable[Figure], folder: Path) -> list[Figure]:
    """Save the figures. One whose numbers are beyond floating point is left out, since no proof needs it."""
    kept = []
    for figure in figures:
        with suppress(InputError, OverflowError):
            building.save_figure(figure, folder / "figures" / f"{figure.name}.pdf")
            kept.append(figure)
    return kept


def _whole(result: Result, sizes: dict[str, int] | None, folder: Path) -> tuple[str, str | None]:
    """Write the files that go with report.tex. Returns its text, and the verdict of the cross-check."""
    content, companions = content_of(result), {"region": _region(result)}
    simulation, why_not = None, "no simulation was asked for"
    if sizes is not None:
        from robustcheck.api.evidence import gather
        from robustcheck.reporting.latex.crosscheck import cross_check

        try:
            evidence = gather(result, sizes)
        except (InputError, Undecided) as error:
            why_not = str(error)
        else:
            simulation = cross_check(evidence, result.kind)
            simulation["figures"] = _drawn(simulation["figures"], folder)
            companions["guarantee"] = None if result.kind == "learning" else _informative(evidence.guarantee)
    included = {name: certificate for name, certificate in companions.items() if certificate}
    _save(folder, result, included)
    parts, sheets = {}, {sheet.name: sheet for sheet in content.sheets}
    for name, certificate in included.items():
        part, varies = (
            content_of(certificate, alone=False),
            result.kind == "parametric" or "region" in included,
        )
        heading = HEADINGS[name] + ", at the model's values" * (name == "guarantee" and varies)
        parts[name] = render("part", certificate, part, heading=heading, figures=_drawn(part.figures, folder))
        sheets |= {sheet.name: sheet for sheet in part.sheets}
    for sheet in sheets.values():
        (folder / "tables").mkdir(exist_ok=True)
        (folder / "tables" / f"{sheet.name}.csv").write_bytes(to_csv(sheet.header, sheet.rows).encode())
    options = "--no-simulate" if sizes is None else " ".join(f"--{key} {x}" for key, x in sizes.items())
    text = render(
        "report",
        result,
        content,
        title=shorten(result.model.title, 300) or "A robustcheck certificate",
        figures=_drawn(content.figures, folder),
        parts=parts,
        sheets=list(sheets.values()),
        simulation=simulation,
        not_simulated=shorten(why_not, 400),
        command=f"robustcheck report certificate.json -o . {options}",
    )
    return text, simulation["verdict"] if simulation else None
