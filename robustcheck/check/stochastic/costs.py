"""What formulas and long numbers cost, in the steps that `check.jobs` counts."""

from robustcheck.check.jobs import spend
from robustcheck.formulas.expression import Expr, walk


def arithmetic(first: int, second: int) -> int:
    """The steps of one operation on two fractions with these many bits."""
    return 1 + max(first, second) * min(first, second, 100_000) // 2**22


def extent(*formulas: Expr) -> int:
    """The operands in these formulas, with shared parts counted once. Counting them is work too."""
    spend(count := sum(len(node.args) for node in walk(formulas)))
    return count
