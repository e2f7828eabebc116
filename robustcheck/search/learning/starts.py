"""What a start region of scores means in actions."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from robustcheck.check.learning.convergence import Basin
from robustcheck.formulas.floats import evaluate
from robustcheck.formulas.reals import rounded
from robustcheck.models.learning.regularizers import X
from robustcheck.search.learning.rounding import decimal, floats


def start_distances(basin: Basin, leads: Sequence[fmpq]) -> list[str | None]:
    """For each ray, about the largest distance from x* at which a start in x still has the lead."""
    rows = [
        (k, term.rate.middle, term.value.middle, term.spread, corner.reach)
        for k, (_, corner, ray) in enumerate(basin.rays)
        for term in ray.terms
    ]
    owners, rates, values, spreads, reaches = floats(x for row in rows for x in row).reshape(-1, 5).T
    owners, wanted = owners.astype(int), floats(leads)
    high = np.log(floats(ray.span for _, _, ray in basin.rays).clip(min=1e-200))
    low = high - 200
    for _ in range(24):
        middle = (low + high) / 2
        slacks = values + np.sign(rates) * spreads * np.exp(middle)[owners]
        if not basin.kernel.euclidean:
            slacks = np.where(slacks > 0, np.minimum(slacks, reaches), np.nan)
        (slopes,) = evaluate([basin.setup.regularizer.slope], {X: slacks})
        enough = np.bincount(owners, -rates * slopes, len(wanted)) >= wanted
        low, high = np.where(enough, middle, low), np.where(enough, high, middle)
    found: list[str | None] = []
    for (_, corner, ray), lead, distance in zip(basin.rays, leads, np.exp(low), strict=True):
        near = decimal(distance, 3)
        options = (near, rounded(decimal(distance * 0.999), up=False, digits=3))
        found.append(next((str(d) for d in options if corner.lead_within(ray, d).low >= lead), None))
    return found
