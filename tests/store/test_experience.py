import re
from datetime import UTC, datetime

import pytest

from memloop import Experience, ExperienceType, MemloopError
from tests.store.samples import experience


def test_ids_have_the_shared_shape_and_do_not_collide_within_a_second():
    moment = datetime(2026, 3, 1, 9, 30)
    ids = {experience(timestamp=moment).experience_id for _ in range(20_000)}
    assert len(ids) == 20_000
    assert all(re.fullmatch(r"exp_20260301_093000_[0-9a-f]{6}", one) for one in ids)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("experience_type", "hunch"),
        ("context", "  "),
        ("outcome", 7),
        ("confidence", 1.01),
        ("confidence", float("nan")),
        ("confidence", True),
        ("timestamp", "01/02/2026"),
        ("timestamp", 1e18),
        ("metadata", []),
        ("tags", "one"),
        ("experience_id", "two\nlines"),
    ],
)
def test_a_bad_value_is_refused_by_name(field, value):
    with pytest.raises(MemloopError, match=field) as caught:
        Experience.from_dict(experience().to_dict() | {field: value})
    assert isinstance(caught.value, ValueError)


def test_long_text_is_clipped_for_other_readers_and_comes_back_whole():
    long = experience("c" * 501, "o" * 5000)
    shape = long.to_dict()
    assert (len(shape["context"]), len(shape["outcome"])) == (500, 1000)
    assert Experience.from_dict(shape) == long


@pytest.mark.parametrize("written", ["2026-03-01T12:00:00Z", "2026-03-01T14:00:00+02:00", 1772366400])
def test_a_time_is_the_same_moment_however_it_is_written(written):
    read = Experience(ExperienceType.INSIGHT, "a", "b", 1, timestamp=written)
    assert read.timestamp.astimezone(UTC) == datetime(2026, 3, 1, 12, tzinfo=UTC)
