"""How far from zero a nonzero number must lie, if it is built from rationals by + - × / and roots.

Such a number is U/L for algebraic integers whose conjugates are at most 2^u and 2^l in size. The norm of a
nonzero U is a nonzero integer, so |U/L| >= 2^-((D - 1) u + l) in a field of degree D. This is the bound of
Burnikel, Funke, Mehlhorn, Schirra and Schmitt, "A separation bound for real algebraic expressions".
"""

from math import lcm, prod

from flint import fmpq

from robustcheck.formulas.expression import Expr, Node, walk


def separation(number: Node) -> int | None:
    """A b such that the number is zero or at least 2^-b in size; None if it holds other functions."""
    sizes: dict[Node, tuple[int, int]] = {}
    orders: dict[Expr, int] = {}  # of the root taken of each base
    for node in walk([number]):
        args = [sizes[arg] if isinstance(arg, Node) else _bits(arg) for arg in node.args]
        if node.op == "add":  # Over a common denominator, with the constant as one more term.
            weights = [node.data[0], *node.data[1]]
            common = lcm(*(int(weight.q) for weight in weights))
            below = sum(bottom for _, bottom in args)
            terms = zip(weights, [(0, 0), *args], strict=True)
            above = max(_bits(weight * common)[0] + top + below - bottom for weight, (top, bottom) in terms)
            sizes[node] = above + len(args).bit_length(), below + (common - 1).bit_length()
        elif node.op == "mul":
            sizes[node] = sum(top for top, _ in args), sum(bottom for _, bottom in args)
        elif node.op == "pow":  # The k-th root of U/L is that of U L^(k-1), over L.
            (top, bottom), times, order = args[0], int(node.data.p), int(node.data.q)
            top = -(-(top + (order - 1) * bottom) // order)
            sizes[node] = (times * top, times * bottom) if times > 0 else (-times * bottom, -times * top)
            orders[node.args[0]] = lcm(orders.get(node.args[0], 1), order)
        else:
            return None
    return (prod(orders.values()) - 1) * sizes[number][0] + sizes[number][1]


def _bits(value: fmpq) -> tuple[int, int]:
    return int(value.p.bit_length()), int((value.q - 1).bit_length())
