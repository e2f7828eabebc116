"""A learning guarantee, in words that say which step and which start to use."""

from decimal import Decimal
from functools import partial

from flint import fmpq

from robustcheck.check.certificate import NOTE, Certificate
from robustcheck.models.documents import Document
from robustcheck.models.learning.setup import Setup, read_setup
from robustcheck.reporting.decimals import decimal
from robustcheck.reporting.terminal.layout import MOST_ROWS, columns, page, show, who
from robustcheck.reporting.terminal.point import point_text

BASES = {
    "theorem-2": "Theorem 2",
    "theorem-4": "Theorem 4",
    "proposition-2": "Proposition 2",
    "proposition-3": "Proposition 3",
    "remark-7": "Remark 7",
    "lamperti": "Lamperti's test",
}
CAUSES = {
    "proposition-2": "gains by moving, and a limit of learning is always stationary.",
    "proposition-3": "can move both ways along a line, where noise never dies down at a constant step.",
    "remark-7": "is knocked off the point again and again, since mirror descent keeps no lead in reserve. "
    "FTRL does.",
}


def percent(probability: str) -> str:
    """A lower bound, rounded down, to two digits of what it leaves."""
    value = fmpq(probability)
    places = min(10, next((k for k in range(10) if (1 - value) * 10**k >= fmpq(1, 10)), 10))
    return f"{Decimal(int((value * 10 ** (places + 2)).floor())).scaleb(-places).normalize():f}%"


near = partial(decimal, digits=4)


def setup_text(setup: Setup) -> str:
    name = ("two-sided " if setup.regularizer.two_sided else "") + setup.regularizer.name
    seen = "payoffs only" if setup.feedback == "payoff" else "gradients"
    noise = f"{setup.distribution} noise of level {show(str(setup.noise))}" if setup.noise else "no noise"
    algorithm = "FTRL" if setup.algorithm == "ftrl" else "mirror descent"
    return f"{algorithm} with the {name} regularizer, from {seen} with {noise}"


def rate_text(rate: Document, setup: Setup) -> str:
    """How the distance from the point falls in the limit."""
    clock = "n" if setup.step_exponent else "t"
    where = f", with n the sum of 1/t^{show(str(setup.step_exponent))} so far" if setup.step_exponent else ""
    constant = near(rate["constant"][0]) if rate.get("constant") else None
    decay = f"/{clock}^{rate.get('exponent')}"
    slack = f", and the largest slack that vanishes at the point like {constant}{decay}" if constant else ""
    return {
        "finite-time": "finite time: play lands exactly on the point and stays",
        "geometric": f"geometric: log(distance)/{clock} tends to -{constant}{where}",
        "power": f"power law: the distance falls like 1{decay}{slack}{where}",
        "other": "that of the kernel's inverse slope, at a score that falls linearly",
        "unknown": "unknown, as the kernel's slope could not be expanded at zero",
    }[rate["law"]]


def _lead(direction: Document) -> str:
    """−⟨y, z⟩ written out."""
    terms = sorted(((x[0] != "-", x.lstrip("-"), name) for name, x in direction.items()), key=lambda t: t[0])
    if len(terms) > 4 or any("(" in size for _, size, _ in terms):
        return f"a mix of {len(terms)} scores (see --json)"
    parts = (
        f"{'+-'[minus]} {'' if size == '1' else near(size) + '·'}y({name})" for minus, size, name in terms
    )
    text = " ".join(parts)
    return text[2:] if text[0] == "+" else "-" + text[2:]


def _guarantee_lines(claims: Document, setup: Setup) -> list[str]:
    rays, envelope = claims["rays"], claims["envelope"]
    step = decimal(claims["step_size"]) + (
        f" / t^{show(str(setup.step_exponent))}" if setup.step_exponent else ""
    )
    if claims["probability"] == "1":
        step += " (any other works too)"
    elif setup.step_size is None:
        step += " (solved for; any smaller one works too)"
    lines = [f"Step size  {step}"]
    if "radius" in claims:
        lines.append(f"Radius     {decimal(claims['radius'])} / t^{show(str(setup.radius_exponent))}")
    distances = [ray["within"] for ray in rays]
    start = "any scores y with the leads below; no action near the point has them all"
    if None not in distances and rays:
        least = near(str(min(map(fmpq, distances))), up=False)
        start = f"any action within {least} of the point, or scores y with the leads below"
    if all(ray["stay"] is None for ray in rays):
        start = "anywhere" + "; the count of steps is for scores y with the leads below" * bool(rays)
    elif setup.start is not None or setup.dual_start is not None:
        start = f"yours, or {start}"
    lines += [f"Start      {start}", f"Rate       {rate_text(claims['rate'], setup)}"]
    if envelope["steps"] and envelope["probability"] != "0":
        steps = int(envelope["steps"])
        lines.append(
            f"Steps      within {show(envelope['tolerance'])} of the point from step "
            f"{f'{steps:,}' if steps < 10**12 else f'{steps * 1.01:.3g}'} on, "
            f"with probability at least {percent(envelope['probability'])}"
        )
    rows = [
        [
            ray["player"],
            _lead(ray["direction"]),
            near(ray["start"], up=True),
            near(ray["within"], up=False) if ray["within"] else "none",
            near(ray["stay"], up=False) if ray["stay"] else "any",
            near(ray["drift"], up=False),
        ]
        for ray in rays[:MOST_ROWS]
    ]
    header = ("player", "lead", "start from", "or x within", "stays above", "drift")
    return [*lines, "", columns(header, rows, len(rays))] if rays else lines


def _lamperti_line(claims: Document) -> str:
    limit = claims["limit"][0]
    outcome = "above" if claims["verdict"] == "converges" else "below"
    return (
        f"The slope in {claims['variable']} vanishes at the point. Lead times drift tends to "
        f"{limit if 'inf' in limit else near(limit)}, which is {outcome} half of step size times noise variance"
        + (
            f" at the step size {show(claims['step_size'])}."
            if "step_size" in claims
            else " at every step size."
        )
    )


def describe(certificate: Certificate) -> str:
    claims, setup = certificate.claims, read_setup(certificate.question["learning"])
    basis, probability = claims.get("basis", ""), claims.get("probability", "0")
    chance = "1" if probability == "1" else f"at least {percent(probability)}"
    if claims["verdict"] == "converges":
        lines = [f"CONVERGES with probability {chance} ({BASES[basis]})."]
    elif claims["verdict"] == "refuted":
        lines = [f"DOES NOT CONVERGE to this point, from any start ({BASES[basis]})."]
    else:
        lines = [f"UNDECIDED: {claims[NOTE]}."]
        lines += (
            [f"Proved: convergence with probability {chance} ({BASES[basis]})."] if probability != "0" else []
        )
    if basis in CAUSES:
        lines.append(f"{who(claims['player'])} {CAUSES[basis]}")
    elif basis == "lamperti":
        lines.append(_lamperti_line(claims))
    status = claims["equilibrium"].replace("-", " ")
    status += f"; known to within {near(claims['enclosure'], up=True)}" if "enclosure" in claims else ""
    lines += ["", f"Point      {point_text(certificate.model, claims)} ({status})"]
    lines.append(f"Learning   {setup_text(setup)}")
    return page(lines + (_guarantee_lines(claims, setup) if "rays" in claims and probability != "0" else []))
