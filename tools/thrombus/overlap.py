"""Working on the cases of a cohort two at a time."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

CASES_IN_FLIGHT = 2  # one is read or written while the other computes; each may hold gigabytes


def overlapped[T, R](work: Callable[[T], R], cases: Sequence[T]) -> Iterator[R]:
    """Like `map`. After an error or Ctrl-C, no further case is started."""
    if len(cases) < 2:  # in this thread, Ctrl-C stops it at once
        yield from map(work, cases)
        return
    with ThreadPoolExecutor(CASES_IN_FLIGHT) as pool:
        yield from pool.map(work, cases)
