"""Assumptions 3 and 4: the step sizes, from their leading term, and the schedule, from its graph."""

from flint import fmpq

from robustcheck.check.jobs import kept
from robustcheck.check.stochastic.clauses import SUMS, Finding
from robustcheck.check.stochastic.germs import CONSTANT, Germ, Order, T, germ, order, versus
from robustcheck.check.stochastic.graphs import strong_classes
from robustcheck.check.stochastic.rewriting import reshaped
from robustcheck.check.stochastic.sizes import Sizes
from robustcheck.errors import DomainError, Undecided
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import HALF, Expr, Node, substitute, walk
from robustcheck.formulas.intervals import INF, Interval
from robustcheck.formulas.printing import describe
from robustcheck.formulas.reals import compare, sign
from robustcheck.models.recursions.learner import Learner
from robustcheck.models.recursions.mdp import MDP
from robustcheck.models.recursions.recursion import Recursion
from robustcheck.models.recursions.schedule import EARLY

REPAIR = "1/n satisfies it"


def defined_on_counts(expression: Expr, counter: Node) -> bool:
    cells = [Interval(fmpq(k), fmpq(k)) for k in range(1, EARLY)] + [Interval(fmpq(EARLY), INF)]
    covers = [Interval(fmpq(1), INF)], cells
    return any(all(Sizes({counter: cell}).defined(expression) for cell in cover) for cover in covers)


@kept
def _expansion(step: Expr) -> Germ:
    """The step size for large n."""
    if not defined_on_counts(step, T):
        raise Undecided("it is not proved to be defined at every n")
    return germ(step)


def timing(model: Recursion | MDP | Learner) -> dict[str, Finding]:
    """The findings on Assumptions 3 and 4, and on the two sums."""
    step, text = reshaped(substitute([model.step], {model.counter: T}))[0], describe(model.step)
    size = None
    try:
        found = _expansion(step)
        if (found.terms or not found.below(order(-2))) and found.side > 0:
            size = found.terms[0][0]
            findings = _steps(step, size, text)
        else:
            findings = dict.fromkeys(
                ("3ii", "3iii"), Finding("undecided", "no positive leading term was found")
            )
            findings[SUMS] = findings["3i"] = Finding("refuted", f"the steps {text} do not sum to +∞", REPAIR)
    except (Undecided, DomainError) as error:
        unknown = Finding("undecided", f"no leading term of {text} was found: {error}", REPAIR)
        findings = dict.fromkeys((SUMS, "3i", "3ii", "3iii"), unknown)
    findings["4i"] = _frequencies(model)
    findings["4ii"] = _balance(model, findings["4i"], size)
    return findings


def _summable(size: Order) -> bool:
    return versus(size, order(-1, -1, -1)) < 0


def _steps(step: Expr, size: Order, text: str) -> dict[str, Finding]:
    """Assumption 3 for steps asymptotic to a positive multiple of `size`, by Bertrand's and Karamata's theorems."""
    if _summable(size):
        sums = Finding("refuted", f"the steps {text} have a finite sum", REPAIR)
    elif not _summable(tuple(2 * part for part in size)):
        sums = Finding("refuted", f"the squares of {text} have an infinite sum", REPAIR)
    else:
        sums = Finding("proved", f"Σα = ∞ and Σα² < ∞ for {text}, which falls in the end")
    first = sums if sums.status == "refuted" else _falling(step, text) or sums
    exponential = sign(size[0]) or sign(size[1])
    if exponential < 0:
        second = Finding("refuted", f"{text} falls exponentially, so α([xn])/α(n) is unbounded", REPAIR)
    else:
        second = Finding("proved", "α([xn])/α(n) stays bounded")
    if exponential < 0 or (not exponential and compare(size[2], fmpq(-1)) <= 0):
        third = Finding("proved", "the sums of the steps vary slowly")
    else:
        reason = f"the sums of {text} grow like a power or faster, so frequent components gain more weight"
        third = Finding("refuted", reason, REPAIR)
    return {SUMS: sums, "3i": first, "3ii": second, "3iii": third}


def _falling(step: Expr, text: str) -> Finding | None:
    """None if steps that tend to zero are proved to fall. Without sin and cos, every formula ends monotone."""
    try:
        if all(node.op not in ("sin", "cos") for node in walk([step])) or germ(derivative(step, T)).side < 0:
            return None
    except (Undecided, DomainError):
        pass
    return Finding("undecided", f"{text} is not proved to fall for large n", REPAIR)


def _frequencies(model: Recursion | MDP | Learner) -> Finding:
    """4(i): each component has a positive share of the updates. A chain gives one exactly if it is irreducible."""
    kind, rows, names = model.schedule.kind, model.schedule.rows, model.names
    if kind in ("all", "round-robin") or len(names) == 1:
        return Finding("proved", "every component is updated equally often")
    if kind == "adaptive":
        return Finding(
            "assumed", "an adaptive schedule must give each component a positive share of the steps"
        )
    if kind == "markov":
        classes = strong_classes({i: [j for j, _ in row] for i, row in enumerate(rows)})
        if len(classes) == 1:
            return Finding("proved", "the chain of updates is irreducible")
        reason = (
            f"the chain of updates can enter a class from which it never reaches {names[min(classes[1])]}"
        )
        return Finding("refuted", reason, "let the chain reach every component from every other")
    starts = model.first if isinstance(model, MDP) and kind == "behaviour" else [0]
    chosen = {start + k for start, row in zip(starts, rows, strict=False) for k, _ in row}
    if never := [name for k, name in enumerate(names) if k not in chosen]:
        return Finding("refuted", f"{never[0]} is never updated", "give it a positive probability")
    if kind == "independent" or not isinstance(model, MDP):
        return Finding("proved", "every component is drawn with a positive probability")
    if len(classes := strong_classes({s: model.targets(model.pairs(s)) for s in model.states})) == 1:
        return Finding(
            "proved", "the behaviour policy takes every action, and every state reaches every other"
        )
    reason = f"the path can enter a class of states from which it never reaches state {min(classes[1])}"
    return Finding("refuted", reason, 'drop the states that do not recur, or use updates = "round-robin"')


def _balance(model: Recursion | MDP | Learner, frequencies: Finding, size: Order | None) -> Finding:
    """4(ii) follows from 4(i) when α(n) times each count's distance from its share of n tends to zero."""
    kind = model.schedule.kind
    if kind == "all" or len(model.names) == 1:
        return Finding("proved", "all components share one clock")
    if frequencies.status == "refuted" or size is None or _summable(size):
        return Finding("undecided", "it has a meaning only with 4(i) and steps of infinite sum")
    if kind == "adaptive":
        if versus(size, order(-1)) < 0:
            return Finding("proved", "it follows from 4(i), because nα(n) tends to zero")
        reason = "for an adaptive schedule it does not follow from 4(i) with these steps"
        return Finding("assumed", reason, "with 1/((n + 1)*log(n + 1)) it does")
    if versus(size, CONSTANT) < 0 and (kind == "round-robin" or compare(size[2], -HALF) < 0):
        return Finding("proved", "each count of updates stays close enough to a fixed share of the steps")
    return Finding("undecided", "the rule needs steps that fall faster than 1/√n", REPAIR)
