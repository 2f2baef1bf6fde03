import time

import pytest

from memloop import ExperienceStore
from memloop.store import metrics
from tests.store.samples import finding


@pytest.fixture
def store():
    with ExperienceStore("scanner") as opened:
        yield opened


@pytest.fixture
def run(store, monkeypatch):
    now = time.time()

    def record(days_ago, target, seconds, findings, recognized):
        with monkeypatch.context() as past:
            past.setattr(time, "time", lambda: now - days_ago * 86400)
            store.store_experiences(finding("eval", f"file {number}") for number in range(findings))
            metrics.record_run(store.table, target, seconds, findings, recognized)

    return record


def test_each_figure_is_set_against_the_period_before(store, run):
    run(10, "app", 10, findings=3, recognized=0)
    run(9, "app", 8, findings=1, recognized=1)
    run(2, "app", 4, findings=2, recognized=1)
    run(1, "app", 2, findings=2, recognized=2)
    current, previous = metrics.compare(store.table, days=7)
    assert previous == metrics.Period(2, 0.25, 0.8, pytest.approx(0.015), 5)
    assert current == metrics.Period(2, 0.75, pytest.approx(0.3), pytest.approx(0.0464), 4)


def test_a_run_is_timed_against_the_first_on_its_own_target(store, run):
    run(3, "large", 100, 0, 0)
    run(2, "small", 2, 0, 0)
    run(1, "small", 1, 0, 0)
    assert metrics.compare(store.table, days=7)[0].runtime_vs_first_run == 0.5


def test_a_figure_with_no_base_is_not_made_up(store, run):
    run(1, "app", 5, findings=0, recognized=0)
    assert metrics.compare(store.table, days=7) == (metrics.Period(1, None, None, None, 0), metrics.Period(0))
