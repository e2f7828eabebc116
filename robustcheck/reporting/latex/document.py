"""Fills the templates. Every value passes through `escape`, so only Tex can carry markup."""

import re
from functools import cache
from importlib import import_module, metadata
from typing import Any

from robustcheck.check.certificate import Certificate
from robustcheck.reporting.latex import maths
from robustcheck.reporting.latex.parts import Content
from robustcheck.reporting.latex.text import Tex, escape, for_mathjax, join, prose

GAMES_PAPER = Tex("Robust Equilibria in Continuous Games: From Strategic to Dynamic Robustness")


def content_of(certificate: Certificate, alone: bool = True) -> Content:
    """A certificate that is not `alone` is part of another's report, which has shown the model and point."""
    kind = import_module(f"robustcheck.reporting.latex.kinds.{certificate.kind}")
    return kind.content(certificate) if alone else kind.part(certificate)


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
    printers = ("formula", "number", "symbol", "bound", "interval", "vector")
    environment.filters |= {name: getattr(maths, name) for name in printers}
    environment.filters |= {"listed": join, "prose": prose, "file": Tex, "count": "{:,}".format}
    environment.globals |= {"equals": maths.equals, "games_paper": GAMES_PAPER}
    return environment


def render(layout: str, certificate: Certificate, content: Content, **extra: Any) -> Tex:
    """A certificate as a whole "report", a "fragment", or a "part" of another certificate's report."""
    template = _environment().get_template(f"{certificate.kind}.tex")
    shared = {"layout": f"{layout}.tex", "claims": certificate.claims}
    text = template.render(shared | content.values | extra, version=metadata.version("robustcheck"))
    return Tex(re.sub(r"\n+(?=\n\n|\n\\end\{proof\})", "", text))


def notebook(certificate: Certificate) -> str:
    """The main facts as one display, for Jupyter's MathJax."""
    rows = (f"\\text{{{label}}} & {value}" for label, value in content_of(certificate).facts)
    return for_mathjax("$$\\begin{array}{ll}" + " \\\\ ".join(rows) + "\\end{array}$$")
