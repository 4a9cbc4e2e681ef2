from threading import Barrier, Event

import pytest

from thrombus.overlap import overlapped


def test_two_cases_run_at_once_and_come_back_in_order():
    both = Barrier(2, timeout=30)
    assert list(overlapped(lambda n: (both.wait(), n * n)[1], range(6))) == [0, 1, 4, 9, 16, 25]


def test_an_error_starts_no_further_cases():
    started = []

    def work(number):
        started.append(number)
        if number == 0:
            raise ValueError(number)
        Event().wait(0.1)

    with pytest.raises(ValueError, match="0"):
        list(overlapped(work, range(100)))
    assert len(started) < 50
