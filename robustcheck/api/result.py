"""What the public functions return: a certificate that prints, saves and offers its claims as attributes."""

import os
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import fmpq

from robustcheck.api.arguments import read_axes
from robustcheck.check.certificate import Certificate
from robustcheck.errors import InputError
from robustcheck.models.documents import Document, choice
from robustcheck.models.files import write_file

_EXIT_STATUS = {
    "not-robust": 1,
    "not-equilibrium": 1,
    "hypothesis-fails": 1,
    "refuted": 1,
    "destroyed": 1,
    "undecided": 3,
}


@dataclass(frozen=True)
class Margin:
    """Proved bounds on a margin (infinity is a float), and its closed form where one is known."""

    norm: str
    lower: Fraction | float
    upper: Fraction | float
    exact: str | None

    def __float__(self) -> float:
        return float(self.lower)


def _fraction(text: str) -> Fraction | float:
    if text == "inf":
        return float(text)
    value = fmpq(text)
    return Fraction(int(value.p), int(value.q))


class Claims:
    """Fields of a certificate. `claims["margin"]` is the stored JSON; `claims.margin` is its Python form."""

    claims: Document

    def __getitem__(self, name: str) -> Any:
        return self.claims[name]

    def __getattr__(self, name: str) -> Any:
        claims = self.__dict__.get("claims", {})
        if name == "margin" and ("point" in claims) and isinstance(margin := claims.get(name), dict | None):
            if margin is None:
                return None
            return Margin(
                margin["norm"], _fraction(margin["lower"]), _fraction(margin["upper"]), margin["exact"]
            )
        if name not in claims:
            raise AttributeError(f"this result has no '{name}'; it has {', '.join(claims)}")
        return [Entry(entry) for entry in claims[name]] if name == "equilibria" else claims[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.claims]


@dataclass(frozen=True)
class Entry(Claims):
    """One equilibrium of a list."""

    claims: Document


class Result(Certificate, Claims):
    """A checked certificate."""

    @classmethod
    def of(cls, certificate: Certificate) -> "Result":
        return cls(**vars(certificate))

    @property
    def exit_status(self) -> int:
        """0 when the claim is proved, 1 when it is refuted or a hypothesis fails, 3 when undecided."""
        return _EXIT_STATUS.get(self.claims.get("verdict", ""), 0)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_file(path, self.to_json())

    def plot(self, axes: Any = None, figure: str | None = None) -> Any:
        """Draw one of the report's figures, by default the first, onto a matplotlib Axes, and return it."""
        from robustcheck.reporting.latex.document import content_of

        figures = {found.name: found for found in content_of(self).figures}
        if not figures:
            raise InputError("this result has nothing to draw")
        axes = read_axes(axes)
        figures[choice(figure or next(iter(figures)), "figure", figures)].draw(axes)
        return axes

    def _repr_latex_(self) -> str:
        from robustcheck.reporting.latex.document import notebook

        return notebook(self)

    def __repr__(self) -> str:
        from robustcheck.reporting.terminal import describe

        return describe(self)
