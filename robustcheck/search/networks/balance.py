"""The solver's inner loop: coordinate descent on the Beckmann potential, with each link's cost linearised.

It is written in LLVM's assembly language, which compiles in milliseconds, so nothing is cached on disk.
"""

import ctypes
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numpy as np

# Swap k moves flow from route major[k] to route minor[k] of one pair. Its links and their signs are the
# entries starts[k]:starts[k + 1]. One sweep updates cost, flow and moved:
#
#     for k in swaps:
#         excess = Σ sign × cost[link]
#         room = flow[minor[k]] if excess > 0 else flow[major[k]]
#         amount = −sign(excess) × min(room, |excess| / curvature[k])
#         flow[minor[k]] += amount;  flow[major[k]] −= amount;  moved[k] += amount
#         cost[link] += sign × amount × slope[link]
_SWEEP = """
declare double @llvm.fabs.f64(double)

define void @sweep(i64 %count, ptr %starts, ptr %links, ptr %minor, ptr %major,
                   ptr %signs, ptr %curvature, ptr %slope, ptr %cost, ptr %flow, ptr %moved) {
start:
  %any = icmp sgt i64 %count, 0
  br i1 %any, label %swap, label %done
swap:
  %k = phi i64 [0, %start], [%k.next, %advance]
  %k.next = add i64 %k, 1
  %first = starts[%k]
  %stop = starts[%k.next]
  %differ = icmp slt i64 %first, %stop
  br i1 %differ, label %sum, label %advance
sum:
  %i = phi i64 [%first, %swap], [%i.next, %sum]
  %so.far = phi double [0.0, %swap], [%excess, %sum]
  %link.i = links[%i]
  %sign.i = signs[%i]
  %cost.i = cost[%link.i]
  %term = fmul double %sign.i, %cost.i
  %excess = fadd double %so.far, %term
  %i.next = add i64 %i, 1
  %summing = icmp slt i64 %i.next, %stop
  br i1 %summing, label %sum, label %decide
decide:
  %small = minor[%k]
  %large = major[%k]
  %small.flow = flow[%small]
  %large.flow = flow[%large]
  %dearer = fcmp ogt double %excess, 0.0
  %room = select i1 %dearer, double %small.flow, double %large.flow
  %size = call double @llvm.fabs.f64(double %excess)
  %has.room = fcmp ogt double %room, 0.0
  %uneven = fcmp ogt double %size, 0.0
  %moves = and i1 %has.room, %uneven
  br i1 %moves, label %move, label %advance
move:
  %bend = curvature[%k]
  %newton = fdiv double %size, %bend
  %fits = fcmp olt double %newton, %room
  %length = select i1 %fits, double %newton, double %room
  %back = fneg double %length
  %amount = select i1 %dearer, double %back, double %length
  %small.new = fadd double %small.flow, %amount
  store double %small.new, ptr %small.flow.at
  %large.new = fsub double %large.flow, %amount
  store double %large.new, ptr %large.flow.at
  %moved.old = moved[%k]
  %moved.new = fadd double %moved.old, %amount
  store double %moved.new, ptr %moved.old.at
  br label %update
update:
  %j = phi i64 [%first, %move], [%j.next, %update]
  %link.j = links[%j]
  %sign.j = signs[%j]
  %slope.j = slope[%link.j]
  %cost.j = cost[%link.j]
  %shift = fmul double %sign.j, %amount
  %rise = fmul double %shift, %slope.j
  %cost.new = fadd double %cost.j, %rise
  store double %cost.new, ptr %cost.j.at
  %j.next = add i64 %j, 1
  %updating = icmp slt i64 %j.next, %stop
  br i1 %updating, label %update, label %advance
advance:
  %more = icmp slt i64 %k.next, %count
  br i1 %more, label %swap, label %done
done:
  ret void
}
"""
_INDICES = ("starts", "links", "minor", "major")  # The other arrays hold doubles.


def _load(found: re.Match[str]) -> str:
    """Spells out `%value = array[%index]`, leaving the entry's address in `%value.at`."""
    value, array, index = found.groups()
    kind = "i64" if array in _INDICES else "double"
    return (
        f"{value}.at = getelementptr {kind}, ptr %{array}, i64 {index}\n{value} = load {kind}, ptr {value}.at"
    )


@cache
def _compiled() -> Callable[..., None]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    module = llvm.parse_assembly(re.sub(r"(%\S+) = (\w+)\[(%\S+)\]", _load, _SWEEP))
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=1, jit=True)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    sweep = ctypes.CFUNCTYPE(None, ctypes.c_int64, *[ctypes.c_void_p] * 10)(
        engine.get_function_address("sweep")
    )
    vars(sweep)["engine"] = engine  # The code lives as long as its engine.
    return sweep


def balanced(
    swaps: Any, minor: Any, major: Any, slope: Any, cost: Any, flow: Any, sweeps: int
) -> tuple[np.ndarray, np.ndarray]:
    """The new route flows, and the amount that each row of the sparse matrix `swaps` has moved."""
    indices = [np.array(part, np.int64) for part in (swaps.indptr, swaps.indices, minor, major)]
    parts = swaps.data, abs(swaps) @ slope, slope, cost, flow, np.zeros(len(minor))
    numbers = [np.array(part, np.float64) for part in parts]
    addresses = [array.ctypes.data for array in (*indices, *numbers)]
    for _ in range(sweeps):
        _compiled()(len(minor), *addresses)
    return numbers[-2], numbers[-1]
