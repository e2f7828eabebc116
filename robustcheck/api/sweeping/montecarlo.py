"""The runs of one simulation, shared out on a Dask cluster. A run depends only on the seed and its number."""

import json
from contextlib import closing
from typing import Any

from robustcheck.api.simulate import simulate
from robustcheck.api.sweeping.cluster import Cluster
from robustcheck.api.sweeping.local import WorkerDied
from robustcheck.api.sweeping.worker import EXCLUSIVE
from robustcheck.api.verify import verify
from robustcheck.check.certificate import Certificate
from robustcheck.errors import InputError
from robustcheck.models.documents import Document, plain
from robustcheck.simulation.runs import Job, Runs, joined

LEAST_RUNS = 64  # of one slice, so that it fills the processor's vector lanes


def _slice(shared: str, sizes: Document) -> tuple[Runs, Any]:
    subject, certified, options = json.loads(shared)
    with EXCLUSIVE:
        outcome = simulate(verify(subject) if certified else subject, progress=False, **options, **sizes)
    return outcome.runs, outcome.settings


def spread(scheduler: Any, subject: Any, options: Document, job: Job) -> Runs:
    """The runs that `simulate(subject, **options)` makes for `job`. `subject` is a model or its certificate."""
    certified = isinstance(subject, Certificate)
    shared = json.dumps([subject.to_dict() if certified else subject.document(), certified, plain(options)])
    with closing(Cluster(scheduler, _slice, shared)) as cluster:
        size = max(LEAST_RUNS, -(-job.runs // (2 * cluster.capacity())))
        futures = []
        for first in range(0, job.runs, size):
            kept = min(max(job.trajectories - first, 0), size)
            sizes = {
                "runs": min(size, job.runs - first),
                "first_run": job.first_run + first,
                "trajectories": kept,
            }
            sizes |= {"steps": job.steps, "seed": job.seed}
            futures.append(
                cluster.submit(sizes | {"every": job.every if kept else None, "threads": job.threads})
            )
        try:
            waiting = set(futures)
            while waiting:
                for future in cluster.finished(waiting):
                    cluster.result(future)
                    waiting.remove(future)
                if job.progress:
                    job.progress(1 - len(waiting) / len(futures))
            parts, settings = zip(*map(cluster.result, futures), strict=True)
        except WorkerDied:
            raise InputError(
                "a slice of the runs kept killing its worker; give the workers more memory"
            ) from None
    if any(other != settings[0] for other in settings):
        raise InputError("the workers chose different settings; fix them, with --step-size and --dual-start")
    return joined(parts)
