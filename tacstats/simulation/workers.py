"""Mapping a pure function over batches, on this machine or on a Dask cluster."""

import hashlib
import logging
import os
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

from tacstats.errors import InputError
from tacstats.simulation import arena
from tacstats.simulation.kinds import origin_source

Result = TypeVar("Result")
Arguments = tuple[Any, ...]

PATIENCE = 30  # Seconds to wait for a scheduler, and then for its first worker.

_PACKAGE = Path(__file__).parents[1]
_RULES = ("simulation", "protocol", "metrics")  # The folders whose code can change a batch.


class Workers(Protocol):
    """Where batches run."""

    def map(
        self, function: Callable[..., Result], batches: Iterable[Arguments]
    ) -> Iterator[Result]:
        """Give ``function(*batch, jobs)`` for each batch, in order.

        Work starts at once and stays a few batches ahead of the reader. `jobs` is the number of
        threads that the call may use. A call may be repeated, so it must be pure.
        """


@contextmanager
def open_workers(
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    policies: Sequence[str] = (),
    processes: bool = False,
) -> Iterator[Workers]:
    """Use `jobs` local threads (by default, all cores), or the cluster of a Dask `scheduler`.

    `policies` are users' classes, as "module:Class", that a cluster's workers must have too.
    `processes` asks for local processes in place of threads, for work that holds Python's lock.

    Examples
    --------
    >>> with open_workers(jobs=2) as workers:
    ...     list(workers.map(lambda number, jobs: number * jobs, [(1,), (2,)]))
    [2, 4]
    """
    if scheduler is not None:
        with _connect(scheduler) as client:
            yield _Cluster(client, scheduler, tuple(policies))
        return
    jobs = jobs or available_cores()
    if processes and jobs > 1:
        from tacstats.simulation.processes import open_pool

        with open_pool(count := min(jobs, available_cores())) as pool:
            yield _Processes(count, pool)
        return
    with ThreadPoolExecutor(1) as background:
        try:
            yield _Local(jobs, background)
        finally:
            background.shutdown(cancel_futures=True)


def available_cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def fingerprint(policies: Sequence[str] = ()) -> str:
    """The simulator's version, with a hash of its C++, its Python and users' `policies`."""
    digest = hashlib.sha256(arena.SOURCE_HASH.encode() + _python_hash())
    for origin in policies:
        digest.update(hashlib.sha256(origin_source(origin)).digest())
    return f"{arena.SIMULATOR_VERSION} ({digest.hexdigest()[:16]})"


@cache
def _python_hash() -> bytes:
    files = sorted(file for folder in _RULES for file in (_PACKAGE / folder).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


_python_hash()  # Now, so that it describes the code that is loaded, even after an upgrade on disk.


def _ahead(
    submit: Callable[[Arguments], Callable[[], Result]],
    batches: Iterable[Arguments],
    room: Callable[[], int],
) -> Iterator[Result]:
    """Give results in order, with at most `room()` batches submitted and unread."""
    pending: deque[Callable[[], Result]] = deque()
    remaining = iter(batches)

    def fill() -> None:
        limit = room()
        while len(pending) < limit and (batch := next(remaining, None)) is not None:
            pending.append(submit(batch))

    def results() -> Iterator[Result]:
        while pending:
            result = pending.popleft()()
            fill()
            yield result

    fill()
    return results()


class _Local:
    def __init__(self, jobs: int, background: ThreadPoolExecutor) -> None:
        self._jobs, self._background = jobs, background

    def map(
        self, function: Callable[..., Result], batches: Iterable[Arguments]
    ) -> Iterator[Result]:
        if self._jobs == 1:
            return (function(*batch, 1) for batch in batches)
        # The next batch is played while the reader writes this one.
        return _ahead(
            lambda batch: self._background.submit(function, *batch, self._jobs).result,
            batches,
            lambda: 1,
        )


class _Processes:
    def __init__(self, count: int, pool: Executor) -> None:
        self._count, self._pool = count, pool

    def map(
        self, function: Callable[..., Result], batches: Iterable[Arguments]
    ) -> Iterator[Result]:
        return _ahead(
            lambda batch: self._pool.submit(function, *batch, 1).result,
            batches,
            lambda: 2 * self._count,
        )


class _Cluster:
    def __init__(self, client: Any, address: str, policies: tuple[str, ...]) -> None:
        self._client, self._address, self._policies = client, address, policies
        self._expected = fingerprint(policies)
        with self._errors():
            client.run(_check_worker, self._expected, policies)

    def map(
        self, function: Callable[..., Result], batches: Iterable[Arguments]
    ) -> Iterator[Result]:
        def submit(batch: Arguments) -> Callable[[], Result]:
            # Packed, so that a worker unpacks nothing before it has passed the check.
            call = pickle.dumps((function, batch))
            with self._errors(), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                future = self._client.submit(
                    _run_checked, self._expected, self._policies, call, pure=False
                )
            return self._errors()(lambda: future.result())

        return _ahead(submit, batches, self._room)

    def _room(self) -> int:
        with self._errors():
            return 2 * max(int(sum(self._client.nthreads().values())), 1)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except ImportError as error:
            raise InputError(
                f"a worker of {self._address} cannot load the simulator ({error}). Install the "
                "same tacstats on every worker."
            ) from None
        except (OSError, CancelledError, KilledWorker) as error:
            raise InputError(
                f"the cluster at {self._address} failed ({error}). Restore it and run the same "
                "command again."
            ) from None


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install it: pip install 'tacstats[dask]'."
        ) from None
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}). Start one with "
            "`dask scheduler`, and give the address that it prints."
        ) from None
    # Dask would log a traceback for each fault that we report in one message.
    with silence_logging_cmgr(logging.CRITICAL), client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise InputError(
                f"--scheduler {address} has no workers. Start some with `dask worker {address}`."
            ) from None
        yield client


def _check_worker(expected: str, policies: tuple[str, ...]) -> None:
    if (found := fingerprint(policies)) != expected:
        raise InputError(
            f"a worker has simulator {found}, and this machine has {expected}. Install the same "
            "tacstats and policies on every worker and restart it, or stop that worker."
        )


def _run_checked(expected: str, policies: tuple[str, ...], call: bytes) -> Any:
    """Checked for each batch, since workers may join at any time."""
    _check_worker(expected, policies)
    function, batch = pickle.loads(call)
    return function(*batch, 1)
