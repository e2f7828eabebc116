import random
from fractions import Fraction

import networkx as nx
import pytest

AFFINE = ("{a}", "{a}", "0", "{b}*x", "{a} + {b}*x", "{a} + x/{b}", "{a} + max(0, x - {b})")
CURVED = (
    "{a}",
    "{a} + x^2/{b}",
    "{a}*(1 + 0.15*(x/{b})^4)",
    "{a} + sqrt(x)",
    "exp(x/9)*{b}",
    "{b}*x/(1 + x)",
)


class Cities:
    """Small random networks with parallel links, loops, free links, zones and many exact ties."""

    affine, curved = AFFINE, CURVED

    @staticmethod
    def document(seed, costs=AFFINE):
        draw = random.Random(seed)
        size = draw.randint(3, 6)
        ends = [(k, (k + 1) % size) for k in range(size)]
        ends += [(draw.randrange(size), draw.randrange(size)) for _ in range(draw.randint(2, 9))]
        ends += [(size, 0), (size, 1), (2, size), (1, size)]  # a zone, which would be a shortcut
        links = [
            {
                "from": a,
                "to": b,
                "cost": draw.choice(costs).format(a=draw.randint(1, 6), b=draw.randint(1, 4)),
            }
            for a, b in ends
        ]
        pairs = sorted({tuple(draw.sample(range(size + 1), 2)) for _ in range(draw.randint(1, 6))})
        demand = [[a, b, f"{draw.randint(1, 12)}/{draw.randint(1, 3)}"] for a, b in pairs]
        return {"network": {"links": links, "demand": demand, "zones": [size]}}

    @staticmethod
    def routes(section, origin, destination):
        """Every route, as link numbers, listed by networkx."""
        graph = nx.MultiDiGraph()
        for k, link in enumerate(section["links"]):
            if link["from"] == origin or link["from"] not in section.get("zones", []):
                graph.add_edge(link["from"], link["to"], key=k)
        return [tuple(k for _, _, k in path) for path in nx.all_simple_edge_paths(graph, origin, destination)]

    @staticmethod
    def number(text):
        return float(text) if text == "inf" else Fraction(text)


@pytest.fixture
def cities():
    return Cities
