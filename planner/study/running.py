"""Run the replicates that a study still lacks, on joblib's processes or on a Dask cluster."""

import time
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from joblib import Parallel, delayed, effective_n_jobs, parallel_config

from planner.errors import InputError
from planner.progress import track
from planner.simulation.trial import run_trial
from planner.study.settings import Replicate
from planner.study.store import Record, Store


def run_missing(
    replicates: Sequence[Replicate], store: Store, label: str, workers: int, scheduler: str | None = None
) -> None:
    """Each replicate is stored as it ends. Those that failed before are tried again."""
    waiting = {r.key: r for r in replicates if not store.succeeded(r.key)}

    def run(chosen: list[Replicate]) -> None:
        records = Parallel(workers, return_as="generator_unordered", batch_size=1)(map(delayed(_run), chosen))
        for key, record in track(records, label, len(chosen)):
            store.save(key, record)
            del waiting[key]

    with _engine(scheduler):
        while waiting:
            try:
                run(list(waiting.values()))
            except BrokenProcessPool:
                # A crash takes the whole pool with it, so those that were running go again, each alone.
                for suspect in list(waiting.values())[: effective_n_jobs(workers)]:
                    try:
                        run([suspect])
                    except BrokenProcessPool as error:
                        store.save(suspect.key, _failure(waiting.pop(suspect.key), error))


def _run(replicate: Replicate) -> tuple[str, Record]:
    started = time.process_time()
    try:
        seed = replicate.settings["seed"]
        result = run_trial(replicate.world(), replicate.strategy(), seed, replicate.learner()).summary()
    except Exception as error:
        return replicate.key, _failure(replicate, error)
    seconds = time.process_time() - started
    return replicate.key, {"settings": replicate.settings, "result": result, "seconds": seconds}


def _failure(replicate: Replicate, error: Exception) -> Record:
    return {
        "settings": replicate.settings,
        "error": f"{type(error).__name__}: {error}".splitlines()[0],
        "traceback": traceback.format_exception(error),
    }


@contextmanager
def _engine(scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("`scheduler` needs Dask. Install planner with its `cluster` extra.") from None
    with Client(scheduler), parallel_config(backend="dask"):
        yield
