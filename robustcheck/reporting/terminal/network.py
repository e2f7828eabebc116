"""A network certificate in words."""

from collections import Counter

from robustcheck.check.certificate import NOTE, Certificate
from robustcheck.errors import shorten
from robustcheck.reporting.decimals import decimal, outwards
from robustcheck.reporting.networks import best_routes, most_fragile
from robustcheck.reporting.terminal.layout import MOST_ROWS, columns, page, show

SHOWN_PAIRS = 8


def describe(certificate: Certificate) -> str:
    claims = certificate.claims
    counts = Counter(pair["verdict"] for pair in claims["pairs"])
    names = {"robust": "robust", "not-robust": "tied exactly", "undecided": "tied within the proved error"}
    parts = [f"{claims['verdict'].upper().replace('-', ' ')}: {claims[NOTE]}.", *_evidence(certificate), ""]
    shares = ", ".join(f"{counts[verdict]:,} {name}" for verdict, name in names.items() if counts[verdict])
    parts += [f"Origin-destination pairs: {shares}.", _accuracy(certificate)]
    if len(claims["links"]) <= MOST_ROWS:
        parts += ["", "At the equilibrium:", _links(certificate)]
    if tied := most_fragile(certificate, robust=False):
        parts += ["", "Tied pairs, busiest first:", _tied(certificate, tied)]
    if robust := most_fragile(certificate, robust=True):
        parts += ["", "Robust pairs, most fragile first (gap: second-best minus best route cost):"]
        parts.append(_robust(certificate, robust))
    if len(claims["links"]) > MOST_ROWS:
        parts += ["", "For every link and pair as CSV, and a picture, run `robustcheck tables`."]
    return page(parts)


def _evidence(certificate: Certificate) -> list[str]:
    claims = certificate.claims
    if claims["verdict"] == "robust" and claims["gap"] != "inf":
        return [f"Every other route costs at least {_lower(claims['gap'])} more."]
    return [
        f"Link {split['link']} ({certificate.model.graph.link_name(split['link'])}) carries a flow in "
        f"[{', '.join(outwards(claims['links'][split['link']]['flow_bounds'], 9))}], "
        "which no sum of whole demands can give."
        for split in claims["splits"][:1]
    ]


def _accuracy(certificate: Certificate) -> str:
    if (gap := certificate.claims["relative_gap"]) == "0":
        return "The equilibrium is exact."
    return f"The flow has a proved relative gap of at most {decimal(gap, up=True, digits=2)}."


def _lower(exact: str) -> str:
    return exact if len(exact) <= 7 else decimal(exact, up=False, digits=5)


def _between(ends: list[str]) -> str:
    return show(ends[0]) if ends[0] == ends[1] else f"[{', '.join(outwards(ends, 9))}]"


def _links(certificate: Certificate) -> str:
    exact, rows = certificate.claims["relative_gap"] == "0", []
    for place, link in enumerate(certificate.claims["links"]):
        flow = show(link["flow"]) if exact else f"≈{decimal(link['flow'], digits=6)}"
        rows.append([str(place), certificate.model.graph.link_name(place), flow, _between(link["cost"])])
    return columns(["link", "", "flow", "cost"], rows)


def _pair(certificate: Certificate, place: int) -> list[str]:
    pair, demand = certificate.claims["pairs"][place], certificate.model.pairs[place].demand
    cost = decimal(pair["cost"][0], digits=6)
    return [f"{pair['origin']} → {pair['destination']}", decimal(str(demand), digits=6), cost]


def _tied(certificate: Certificate, places: list[int]) -> str:
    rows = []
    for place in places[:SHOWN_PAIRS]:
        most = certificate.claims["pairs"][place]["gap_upper"]
        rows.append(
            [*_pair(certificate, place), "0" if most == "0" else f"≤ {decimal(most, up=True, digits=2)}"]
        )
    return columns(["pair", "demand", "cost", "gap"], rows, len(places))


def _robust(certificate: Certificate, places: list[int]) -> str:
    shown, rows = places[:SHOWN_PAIRS], []
    for place, route in zip(shown, best_routes(certificate, shown), strict=True):
        gap = certificate.claims["pairs"][place]["gap"]
        name = shorten(certificate.model.graph.route_name(route))
        rows.append([*_pair(certificate, place), "one route" if gap == "inf" else f"≥ {_lower(gap)}", name])
    return columns(["pair", "demand", "cost", "gap", "route"], rows, len(places))
