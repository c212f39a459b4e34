"""Which trials wait for a busy receiver."""

import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from cuesearch_modeling.data.classifier_setup import DEFAULT_SETUP
from cuesearch_modeling.service.classifier_worker import ClassifierWorker
from cuesearch_modeling.service.stored_session import StoredSession
from support.logs import simulated_lines
from support.processes import wait_until


@pytest.mark.parametrize(
    ("has_booth", "trials", "waits"), [(True, 1, 0), (True, 3, 2), (False, 1, 1), (False, 3, 3)]
)
def test_only_the_latest_trial_of_a_booth_does_not_wait_for_the_receiver(tmp_path, has_booth, trials, waits):
    session, lines = simulated_lines(trials=trials)
    stored = StoredSession.from_lines(lines, path=None)
    stored.sync()
    stored.heard_at = time.monotonic() if has_booth else None
    announced = []
    worker = ClassifierWorker(announced.append, tmp_path, DEFAULT_SETUP)
    worker.receiver_idle = mock.Mock()
    worker.schedule(stored)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(worker.run)
        try:
            wait_until(lambda: announced == [session] * trials, 240)
        finally:
            worker.stop()
    assert (len(worker.results(stored).frames), worker.receiver_idle.wait.call_count) == (trials, waits)
