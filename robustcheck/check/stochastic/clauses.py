"""The clauses of Assumptions 1 to 4, and which theorem they add up to."""

from typing import NamedTuple

from robustcheck.check.certificate import NOTE
from robustcheck.check.jobs import spend
from robustcheck.models.documents import Document
from robustcheck.models.recursions.learner import Learner
from robustcheck.models.recursions.mdp import MDP
from robustcheck.models.recursions.recursion import Recursion

CLAUSES = ("1i", "1ii", "2i", "2ii", "3i", "3ii", "3iii", "4i", "4ii")
SUMS = "sums"  # The part of 3(i) that the synchronous theorem needs: Σα = ∞ and Σα² < ∞.


class Finding(NamedTuple):
    status: str  # proved, refuted, assumed or undecided
    reason: str
    repair: str = ""


def conclude(model: Recursion | MDP | Learner, findings: dict[str, Finding]) -> Document:
    """The claims that recursions, decision processes and learners share.

    When every step updates every component, the two clocks agree and the synchronous theorem applies.
    Otherwise Theorems 1 to 3 need all nine clauses, and the local clock of algorithm (2).
    """
    spend(0)  # Raises if a rule gave up for lack of work, so that no finding depends on the count.
    synchronous = model.schedule.kind == "all" or len(model.names) == 1
    needed = [*CLAUSES[:4], SUMS] if synchronous else list(CLAUSES)
    findings = dict(findings)
    if not synchronous and model.clock == "global":
        needed.append("clock")
        findings["clock"] = Finding(
            "refuted",
            "algorithm (2) counts each component's own updates; a global clock weights h by the frequencies",
            'use clock = "local"',
        )
    failed = [name for name in needed if findings[name].status == "refuted"]
    undecided = any(findings[name].status == "undecided" for name in needed)
    return {
        "verdict": "hypothesis-fails" if failed else "undecided" if undecided else "bounded",
        "theorem": "synchronous" if synchronous else "asynchronous",
        "assumptions": {name: findings[name].status for name in CLAUSES},
        "failed": ["3i" if name == SUMS else name for name in failed],
        "rounded_rows": dict(model.rounding),
        NOTE: {
            "reasons": {name: finding.reason for name, finding in findings.items() if name != SUMS},
            "repairs": {name: f.repair for name, f in findings.items() if f.repair and name != SUMS},
        },
    }
