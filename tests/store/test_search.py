import pytest

from memloop import Experience, ExperienceStore, ExperienceType


def experience(context, outcome="noted"):
    return Experience(experience_type=ExperienceType.INSIGHT, context=context, outcome=outcome, confidence=0.8)


@pytest.fixture(params=[0, 300], ids=["small", "large"])
def store(request, tmp_path):
    store = ExperienceStore("scanner", tmp_path)
    for context in (
        "SQL injection in the login form",
        "Flexbox gap breaks in Safari",
        "数据库迁移之前必须先备份",
    ):
        store.store_experience(experience(context))
    store.store_experiences(experience(f"Invoice {n} was rounded twice") for n in range(request.param))
    return store


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("SQL injection", ["SQL injection in the login form"]),
        ('check "search" for SQL injections OR (worse', ["SQL injection in the login form"]),
        ("备份", ["数据库迁移之前必须先备份"]),
        ("rename the form helper for the reports page", []),
        ("kubernetes ingress", []),
        ("???", []),
    ],
)
def test_keywords_find_what_is_relevant_at_the_default_threshold(store, text, found):
    assert [one.context for one in store.retrieve_relevant(text)] == found


def test_a_lower_threshold_lets_weaker_matches_in_after_the_strong_ones(store):
    found = store.retrieve_relevant("flexbox gap in the signup form", min_similarity=0.1)
    assert [one.context[:3] for one in found] == ["Fle", "SQL"]
    assert store.retrieve_relevant("flexbox gap", top_k=0) == []
