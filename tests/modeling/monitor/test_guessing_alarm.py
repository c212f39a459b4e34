"""The guessing alarm stays until someone has seen it."""

import shutil

import pytest

from cuesearch_modeling.monitor.overview.alarms import active_alarms
from cuesearch_modeling.service.service import running_service
from cuesearch_shared.storage.annotations import DismissAlarm
from cuesearch_shared.storage.log import CACHE_FOLDER
from support.processes import wait_until
from support.studies.monitor_studies import store
from support.studies.simulations import CITIES


def raised(service, *, blind=False):
    wait_until(lambda: all(booth.verdict and not booth.backlog for booth in service.session_statuses()))
    return [alarm for booth in service.session_statuses() for alarm in active_alarms(booth, blind=blind)]


@pytest.mark.parametrize(
    ("strategy", "words"), [("guess", "look like guesses"), ("guess-then-ttb", "and not since")]
)
def test_it_outlasts_its_cause_the_session_and_a_restart_until_it_is_seen(tmp_path, strategy, words):
    session = store(tmp_path, "p1", strategy, CITIES).started.session
    with running_service(tmp_path) as service:
        (alarm,) = raised(service)
        assert alarm.name == "guessing"
        assert words in alarm.advice
        assert raised(service, blind=True) == []
    with running_service(tmp_path) as service:
        assert raised(service) == [alarm]
    shutil.rmtree(tmp_path / CACHE_FOLDER)
    with running_service(tmp_path) as service:
        assert raised(service) == [alarm]
        service.annotate(session, DismissAlarm(alarm.dismissal_key))
        assert raised(service) == []
    with running_service(tmp_path) as service:
        assert raised(service) == []
