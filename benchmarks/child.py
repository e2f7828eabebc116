"""The process in which one job is timed. It reads the job from a file, and leaves its times there."""

import json
import pickle
import sys
import time
from pathlib import Path
from typing import Any


def summary(result: Any) -> Any:
    """A peer's answer as it is. A result of ours must be a full answer."""
    if not type(result).__module__.startswith("robustcheck"):
        return result if isinstance(result, list) and all(type(x) in (int, float) for x in result) else None
    claims = getattr(result, "claims", {})
    if claims.get("verdict") == "undecided" or claims.get("complete") is False:
        raise RuntimeError(f"no full answer: {result}")
    if getattr(result, "cross_check", None) == "contradicts":
        raise RuntimeError(f"a contradiction: {result}")
    return None


def main(path: Path) -> None:
    prepare, args, repeat = pickle.loads(path.read_bytes())
    times, ends = [], []
    bytes(30 << 20)  # Once a large block is freed, glibc stops mapping each of NumPy's temporaries afresh.
    for _ in range(repeat):
        job = prepare(*args)
        start = time.perf_counter()
        answer = summary(job())
        ends.append(time.perf_counter())
        times.append(ends[-1] - start)
    path.write_text(json.dumps([min(times), ends[-1] - ends[0], answer]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
