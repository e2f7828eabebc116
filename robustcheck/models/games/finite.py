"""A finite game, as one payoff array per player.

Stored integers and floats are compared as they are, which is exact. Only the entries that a margin needs
become rationals. A float means the shortest decimal that rounds to it, which keeps every order and tie.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from flint import fmpq

from robustcheck.errors import InputError, located, shorten, unknown
from robustcheck.formulas.expression import ONE, ZERO, Expr, total
from robustcheck.formulas.printing import describe
from robustcheck.formulas.reals import sign
from robustcheck.models.documents import Document, assignments, number, plain, rational
from robustcheck.models.games import reader
from robustcheck.models.games.game import Game, Profile
from robustcheck.models.games.tangents import View, simplex_cone

MAX_FORMULA_ENTRIES = 200_000


def exact(entry: Any) -> fmpq:
    """One entry of a payoff array as a rational."""
    if isinstance(entry, fmpq):
        return entry
    if isinstance(entry, int | np.integer) and not isinstance(entry, bool):
        return fmpq(int(entry))
    if isinstance(entry, float | np.floating):
        entry = repr(float(entry)) if isinstance(entry, float) else np.format_float_scientific(entry)
    return rational(plain(entry), "a payoff")


_exact_array = np.frompyfunc(exact, 1, 1)


def rationals(array: np.ndarray) -> np.ndarray:
    """An array of fmpq with the same shape."""
    if array.dtype.kind == "f" and array.dtype != np.float64:  # Casting to objects would change the decimals.
        return np.array([exact(entry) for entry in array.flat], dtype=object).reshape(array.shape)
    return _exact_array(array)


@dataclass(frozen=True, eq=False)
class FiniteGame:
    """`payoffs[i][a_0, …, a_n]` is player i's payoff; the variable x[i][k] is the probability of action k."""

    kind: ClassVar[str] = "finite"
    payoffs: Sequence[np.ndarray]
    player_names: Sequence[str]
    labels: Sequence[Sequence[str]] | None = None
    title: str = ""
    point: Any = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.payoffs[0].shape

    @cached_property
    def variable_names(self) -> list[list[str]]:
        return [[f"x[{i}][{k}]" for k in range(count)] for i, count in enumerate(self.shape)]

    def label(self, player: int, action: int) -> str:
        return (self.labels[player][action] if self.labels else "") or str(action)

    def document(self) -> Document:
        payoffs = []
        for array in self.payoffs:
            if array.dtype.kind not in "iu":
                array = (
                    np.frompyfunc(repr, 1, 1)(array)
                    if array.dtype == np.float64
                    else np.frompyfunc(str, 1, 1)(rationals(array))
                )
            payoffs.append(array.tolist())
        labels = {"strategies": [list(names) for names in self.labels]} if self.labels else {}
        point = {} if self.point is None else {"point": self.point}
        return {
            "title": self.title,
            "finite": {"players": list(self.player_names), **labels, "payoffs": payoffs, **point},
        }

    def strict_profiles(self) -> list[tuple[int, ...]]:
        """Every pure profile at which each player's action is the only best reply."""
        strict = np.ones(self.shape, dtype=bool)
        for player, array in enumerate(self.payoffs):
            best = array == array.max(axis=player, keepdims=True)
            strict &= best & (best.sum(axis=player, keepdims=True, dtype=np.int32) == 1)
        found = np.unravel_index(np.flatnonzero(strict), self.shape)
        return list(zip(*(axis.tolist() for axis in found), strict=True))

    def pure(self, actions: Sequence[int]) -> Profile:
        return [
            [ZERO] * k + [ONE] + [ZERO] * (count - k - 1)
            for k, count in zip(actions, self.shape, strict=True)
        ]

    def read_point(self, point: Any = None) -> Profile:
        """A profile from one entry per player: an action's index or label, or a list of probabilities."""
        point = plain((self.point or []) if point is None else point)
        with located("point"):
            if isinstance(point, str) and "=" in point:
                point = assignments(point, "--at")
            elif isinstance(point, str):
                point = [piece.strip() for piece in re.findall(r"\s*\[[^\]]*\]|[^,;]+", point)]
            if isinstance(point, dict):
                point = self._by_player(point)
            if not isinstance(point, list) or len(point) != len(self.shape):
                raise InputError(
                    f"expected {len(self.shape)} strategies, one per player, as in '0,1' or '[1/2,1/2],0'"
                )
        profile = []
        for player, choice in enumerate(point):
            with located(f"point: player {self.player_names[player]}"):
                profile.append(self._strategy(player, choice))
        return profile

    def _by_player(self, table: Document) -> list[Any]:
        table, found = dict(table), []
        for i, (player, names) in enumerate(zip(self.player_names, self.variable_names, strict=True)):
            whole = next((key for key in (player, f"x[{i}]") if key in table), None)
            found.append([table.pop(name, 0) for name in names] if whole is None else table.pop(whole))
        if table:
            raise unknown("player or variable", next(iter(table)), [*self.player_names, "x[0]", "x[0][0]"])
        return found

    def _strategy(self, player: int, choice: Any) -> list[Expr]:
        count, labels = self.shape[player], list(self.labels[player]) if self.labels else []
        if isinstance(choice, str) and choice.startswith("[") and choice not in labels:
            choice = re.split(r"[,;]", choice.strip("[] "))
        if isinstance(choice, list):
            if len(choice) != count:
                raise InputError(f"expected {count} probabilities, not {len(choice)}")
            mix = [number(entry, "a probability") for entry in choice]
            if any(sign(p) < 0 for p in mix) or sign(total(mix) - 1):
                raise InputError(
                    "the point is outside the simplex: probabilities must be nonnegative and sum to exactly 1, "
                    f"and these sum to {describe(total(mix))}; write a third as '1/3'"
                )
            return mix
        if isinstance(choice, str):  # Where labels are numbers, a number in text is always a label.
            if labels.count(choice) > 1:
                raise InputError(
                    f"several actions are called '{shorten(choice)}'; give probabilities instead"
                )
            if choice not in labels and (
                not re.fullmatch("[0-9]{1,9}", choice) or any(map(str.isdigit, labels))
            ):
                raise unknown("action", choice, labels)
            choice = labels.index(choice) if choice in labels else int(choice)
        if type(choice) is not int or not 0 <= choice < count:
            raise InputError(f"there is no action {shorten(choice)}: the {count} actions are counted from 0")
        return [ONE if k == choice else ZERO for k in range(count)]

    def action_values(self, player: int, profile: Profile) -> list[Expr]:
        """The exact payoff of each of a player's actions against the others' mixtures."""
        supports = [[k for k, p in enumerate(mix) if p] for mix in profile]
        supports[player] = list(range(self.shape[player]))
        values = np.moveaxis(rationals(self.payoffs[player][np.ix_(*supports)]), player, 0)
        for other in reversed(range(len(profile))):
            if other != player:
                values = values @ np.array([profile[other][k] for k in supports[other]], dtype=object)
        return values.tolist()

    def views(self, profile: Profile) -> Iterator[View]:
        """Each player's gradient and cone. At a pure profile only the best rival action is kept."""
        supports = [[k for k, p in enumerate(mix) if p and sign(p)] for mix in profile]
        is_pure = all(len(support) == 1 for support in supports)
        for i, (name, names, support) in enumerate(
            zip(self.player_names, self.variable_names, supports, strict=True)
        ):
            if not is_pure:
                unused = sorted(set(range(len(names))) - set(support))
                yield View(name, names, self.action_values(i, profile), simplex_cone(support, unused))
                continue
            line = self.payoffs[i][tuple(slice(None) if j == i else own[0] for j, own in enumerate(supports))]
            rivals = [int(np.argmax(np.delete(line, support)))] if len(line) > 1 else []
            rivals = [k + (k >= support[0]) for k in rivals]
            yield View(
                name, names, {k: exact(line[k]) for k in (*support, *rivals)}, simplex_cone(support, rivals)
            )

    def as_formulas(self) -> Game:
        """The mixed extension as a formula game, with the same players and variables."""
        if math.prod(self.shape) * len(self.shape) > MAX_FORMULA_ENTRIES:
            raise InputError(
                f"this needs the game as formulas, which is limited to {MAX_FORMULA_ENTRIES:,} payoffs"
            )

        def formula(values: Any, level: int, order: list[int]) -> str:
            if level == len(order):
                return f"({values})"
            names = self.variable_names[order[level]]
            return (
                "("
                + " + ".join(
                    f"{x}*{formula(v, level + 1, order)}" for x, v in zip(names, values, strict=True)
                )
                + ")"
            )

        players = []
        for i, (name, names) in enumerate(zip(self.player_names, self.variable_names, strict=True)):
            order = [i, *(j for j in range(len(self.shape)) if j != i)]
            payoff = formula(rationals(self.payoffs[i]).transpose(order).tolist(), 0, order)
            constraints = [f"x[{i}][k] >= 0 for k in range({len(names)})", f"sum(x[{i}]) == 1"]
            players.append({"name": name, "variables": names, "constraints": constraints, "payoff": payoff})
        return reader.from_document({"title": self.title, "players": players})
