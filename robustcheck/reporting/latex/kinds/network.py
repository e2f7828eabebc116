"""The report on a network: the enclosure of its equilibrium, and each pair's gap."""

from collections import Counter
from functools import partial
from itertools import islice
from typing import Any

from flint import fmpq

from robustcheck.check.certificate import NOTE, Certificate
from robustcheck.formulas.expression import ZERO
from robustcheck.formulas.printing import to_text
from robustcheck.models.documents import Document
from robustcheck.reporting import networks
from robustcheck.reporting.latex import models
from robustcheck.reporting.latex.maths import bound, formula, inline, interval, number, roughly
from robustcheck.reporting.latex.parts import Content, Figure, Sheet, stated
from robustcheck.reporting.latex.tables import MOST_ROWS, table
from robustcheck.reporting.latex.text import Tex, join, tex

SHOWN = 6  # rows of a long table
LISTED_LINKS, ROUTED_LINKS = 24, 200  # the most at which every cost, and at which routes, are written out
STATUS = {"robust": "robust", "not-robust": "tied", "undecided": "undecided"}


def _shown_links(claims: Document) -> list[int]:
    """All links if they are few; otherwise those of the splits, and then the busiest."""
    links = claims["links"]
    if len(links) <= MOST_ROWS:
        return list(range(len(links)))
    busiest = sorted(range(len(links)), key=lambda k: -fmpq(links[k]["flow"]))
    splits = [split["link"] for split in claims["splits"][:1]]
    return list(dict.fromkeys(splits + busiest))[: MOST_ROWS if len(links) <= LISTED_LINKS else SHOWN]


def _shown_pairs(certificate: Certificate) -> list[int]:
    """The busiest of the pairs that are not robust, and the robust ones of least gap."""
    pairs = certificate.claims["pairs"]
    others, robust = (networks.most_fragile(certificate, robust) for robust in (False, True))
    others.sort(key=lambda k: pairs[k]["verdict"] == "undecided")
    return others + robust if len(pairs) <= MOST_ROWS else others[:SHOWN] + robust[:SHOWN]


def _between(first: object, second: object) -> Tex:
    return tex("%s $\\to$ %s", models.name(str(first)), models.name(str(second)))


def _gap(pair: Document) -> Tex:
    if pair["gap"] == "inf":
        return Tex("one route")
    return inline(interval([pair["gap"], pair["gap_upper"]], 4))


def _pairs(certificate: Certificate) -> tuple[Tex, Tex | None]:
    network, claims, rows, routes = certificate.model, certificate.claims, [], []
    lower = [fmpq(link["cost"][0]) for link in claims["links"]]
    for place in _shown_pairs(certificate):
        pair, (origin, destination, demand) = claims["pairs"][place], network.pairs[place]
        name = _between(pair["origin"], pair["destination"])
        rows.append(
            (
                name,
                inline(number(demand)),
                inline(interval(pair["cost"])),
                _gap(pair),
                STATUS[pair["verdict"]],
            )
        )
        if len(lower) <= ROUTED_LINKS and len(rows) <= 3:
            for k, route in enumerate(islice(network.graph.routes(origin, destination, lower), 2)):
                ends = [
                    str(sum((fmpq(claims["links"][e]["cost"][end]) for e in route), ZERO)) for end in (0, 1)
                ]
                routes.append(("" if k else name, network.graph.route_name(route), inline(interval(ends))))
    header = ("Pair", "Demand", "Least cost", "Gap", "Status")
    return table(header, rows, len(network.pairs)), table(
        ("Pair", "Route", "Cost"), routes
    ) if routes else None


def _draw(certificate: Certificate, axes: Any) -> None:
    from robustcheck.reporting.figures.roads import draw

    draw(certificate, axes)


def content(certificate: Certificate) -> Content:
    network, claims, witness = certificate.model, certificate.claims, certificate.witness
    graph, links, shown, exact = (
        network.graph,
        claims["links"],
        _shown_links(claims),
        claims["relative_gap"] == "0",
    )
    listed = range(len(links)) if len(links) <= LISTED_LINKS else shown
    names = {k: _between(links[k]["from"], links[k]["to"]) for k in listed}
    costs = [(k, names[k], inline(formula(network.costs[k]))) for k in listed]
    flows = [
        (
            k,
            names[k],
            inline(number(links[k]["flow"]) if exact else roughly(fmpq(links[k]["flow"]))),
            *([] if exact else [inline(interval(links[k]["flow_bounds"]))]),
            inline(interval(links[k]["cost"])),
        )
        for k in shown
    ]
    header = (
        "",
        "Link",
        Tex("Flow $f$" + ", about" * (not exact)),
        *([] if exact else [Tex("$f^*$ lies in")]),
        Tex("Cost $c^*$"),
    )
    counts, (pairs, routes) = Counter(pair["verdict"] for pair in claims["pairs"]), _pairs(certificate)
    demands = (
        tex("$%s$ from %s to %s", number(pair.demand), *(models.name(str(graph.nodes[n])) for n in pair[:2]))
        if k < 4
        else ""
        for k, pair in enumerate(network.pairs)
    )
    least = claims["gap"]
    values = {
        "network": network,
        "names": models.named_values(network.document()),
        "costs": table(("", "Link", Tex("Cost $c(x)$ at the flow $x$")), costs, len(links), LISTED_LINKS),
        "demands": join(demands, most=4),
        "cut": len(listed) < len(links),
        "exact": exact,
        "slack": bound(
            str(fmpq(witness["gap"]) / fmpq(witness["flow_scale"]) / fmpq(witness["cost_scale"])),
            up=True,
            digits=3,
        ),
        "flows": table(header, flows, len(links)),
        "pairs": pairs,
        "routes": routes,
        "counts": {status: counts[verdict] for verdict, status in STATUS.items()},
        "least": least != "inf" and (number(least) if len(least) <= 8 else bound(least, up=False)),
        "ties": len(witness["ties"]),
        "swap": next(
            (
                [join(map(str, side), most=10) for side in swap[1:]]
                for tie in witness["ties"]
                for swap in tie[2]
            ),
            None,
        ),
        "split": claims["splits"]
        and claims["splits"][0] | {"bounds": interval(links[claims["splits"][0]["link"]]["flow_bounds"], 9)},
        "reason": claims[NOTE],
    }
    facts = [
        stated("verdict", claims["verdict"]),
        *((f"{status} pairs", f"{counts[v]}") for v, status in STATUS.items() if counts[v]),
    ]
    facts += (
        [("least gap", f"\\Delta \\ge {values['least']}")]
        if claims["verdict"] == "robust" and values["least"]
        else []
    )
    facts.append(
        (
            "relative gap of the flow",
            "0" if exact else f"\\le {bound(claims['relative_gap'], up=True, digits=2)}",
        )
    )
    caption = Tex(
        "The network. A link is wider the more it carries, and is coloured by its fragility: the extra cost to "
        "its users of the next-best way into its head."
    )
    figure = Figure("network", caption, partial(_draw, certificate), tall=len(graph.nodes) > 16)
    columns, rows = networks.link_table(certificate)
    sheets = [
        Sheet(
            "links",
            [*columns, "cost_function"],
            ([*row, to_text(cost, 30_000)] for row, cost in zip(rows, network.costs, strict=True)),
        ),
        Sheet("pairs", *networks.pair_table(certificate, networks.most_fragile(certificate))),
    ]
    return Content(values, facts, [figure], sheets)
