"""A LaTeX report on a model or a certificate."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from robustcheck.api.certify import certify
from robustcheck.api.result import Result
from robustcheck.api.verify import verify
from robustcheck.check.certificate import Certificate
from robustcheck.errors import InputError, InvalidCertificate, shorten
from robustcheck.reporting.latex import building
from robustcheck.reporting.latex.document import content_of, render
from robustcheck.reporting.latex.parts import Figure
from robustcheck.reporting.latex.text import Tex, escape
from robustcheck.reporting.tables import to_csv

TRAJECTORIES = 8


class Report(NamedTuple):
    """Where the files are. `pdf` is None if no TeX engine was found or none was asked for."""

    tex: Path
    pdf: Path | None
    result: Result
    cross_check: str | None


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
    """Write report.tex with its figures, tables and certificate into the folder `output`, and build the PDF.

    `model` is anything that `certify` takes, a result, or a certificate's .json file. With `fragment`, only
    proposition.tex and the certificate are written. A failure leaves the folder as it was.
    """
    result, target = _result(model, at, norm, parameters, tntp), Path(output)
    content, main = content_of(result), "proposition.tex" if fragment else "report.tex"
    engine, verdict = building.find_engine() if pdf and not fragment else None, None
    with building.staged(target, main) as folder:
        result.save(folder / "certificate.json")
        if fragment:
            text = render("fragment", result, content)
        else:
            sizes = {"runs": runs, "steps": steps, "seed": seed}
            evidence, plots, why_not = (
                _evidence(result, sizes) if simulate else (None, [], "no simulation was asked for")
            )
            figures, verdict = [*content.figures, *plots], evidence and evidence["verdict"]
            for figure in figures:
                building.save_figure(figure, folder / "figures" / f"{figure.name}.pdf")
            for sheet in content.sheets:
                (folder / "tables").mkdir(exist_ok=True)
                (folder / "tables" / f"{sheet.name}.csv").write_bytes(
                    to_csv(sheet.header, sheet.rows).encode()
                )
            title = shorten(result.model.title, 300) or "A robustcheck certificate"
            extra = {
                "simulation": evidence,
                "not_simulated": why_not,
                "command": _command(sizes if simulate else None),
            }
            text = render("report", result, content, figures, title=title, **extra)
        (folder / main).write_text(text, encoding="ascii")
        if engine:
            building.compile_pdf(folder, engine)
    return Report(target / main, target / "report.pdf" if engine else None, result, verdict or None)


def _result(model: Any, at: Any, norm: Any, parameters: Any, tntp: Mapping[str, Any]) -> Result:
    is_file = isinstance(model, str | os.PathLike) and Path(model).suffix.lower() == ".json"
    if not is_file and not isinstance(model, Certificate):
        return certify(model, at, norm=norm or 2, parameters=parameters, **tntp)
    if at is not None or norm or parameters or any(tntp.values()):
        raise InputError(
            "a certificate is reported as it stands; give the model to change its point, norm or parameters"
        )
    try:
        return verify(model) if is_file else Result.of(model)
    except InvalidCertificate as error:
        raise InputError(f"{model}: the certificate is invalid: {error}") from None


def _evidence(result: Result, sizes: dict[str, Any]) -> tuple[Any, list[Figure], str]:
    """The cross-check and its figures, or the reason why this model has none."""
    from robustcheck.api.simulate import simulate
    from robustcheck.reporting.latex.crosscheck import cross_check
    from robustcheck.simulation.runs import Job

    Job(
        **{name: value for name, value in sizes.items() if value is not None}
    )  # Bad sizes are the user's error.
    try:
        simulation = simulate(result, trajectories=TRAJECTORIES, **sizes)
    except InputError as error:
        return None, [], f"the model could not be simulated ({error})"
    return (*cross_check(simulation), "")


def _command(sizes: dict[str, Any] | None) -> Tex:
    options = (
        ["--no-simulate"] if sizes is None else [f"--{k}={v}" for k, v in sizes.items() if v is not None]
    )
    return escape(shlex.join(["robustcheck", "report", "certificate.json", "-o", ".", *options]))
