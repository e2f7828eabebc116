"""Fills the templates. Every value passes through `escape`, so only Tex can carry markup."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import import_module, metadata
from typing import Any

from robustcheck.check.certificate import Certificate
from robustcheck.reporting.latex import maths
from robustcheck.reporting.latex.parts import Content, Figure, table
from robustcheck.reporting.latex.text import Tex, escape, join

MARK = "% Written by robustcheck."  # the first line of every file that a later run may replace


def content_of(certificate: Certificate) -> Content:
    return import_module(f"robustcheck.reporting.latex.kinds.{certificate.kind}").content(certificate)


@cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("robustcheck.reporting.latex"),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
        finalize=escape,
    )
    printers = ("formula", "number", "symbol", "bound", "interval", "measured", "vector")
    environment.filters |= {name: getattr(maths, name) for name in printers} | {"listed": join, "file": Tex}
    environment.globals |= {"table": table, "equals": maths.equals}
    return environment


def render(
    layout: str, certificate: Certificate, content: Content, figures: Sequence[Figure] = (), **extra: Any
) -> str:
    """The "report" or "fragment" for a certificate."""
    template = _environment().get_template(f"{certificate.kind}.tex")
    shared = {
        "layout": f"{layout}.tex",
        "claims": certificate.claims,
        "model": certificate.model,
        "figures": figures,
    }
    text = template.render(
        shared | content.values | extra, sheets=content.sheets, version=metadata.version("robustcheck")
    )
    return MARK + "\n" + re.sub(r"\n{3,}", "\n\n", text)


def notebook(certificate: Certificate) -> str:
    """The main facts as one display, for Jupyter's MathJax."""
    rows = (f"\\text{{{label}}} & {value}" for label, value in content_of(certificate).facts)
    display = "$$\\begin{array}{ll}" + " \\\\ ".join(rows) + "\\end{array}$$"
    return re.sub(r"\\allowbreak|\\penalty\d+", " ", display)
