from dataclasses import replace

import pytest

from memloop import ExperienceStore, ExperienceType, MemloopError
from tests.store.samples import bytes_on_disk, experience, indexed, sql


@pytest.fixture
def store():
    with ExperienceStore("scanner") as opened:
        yield opened


def test_an_experience_comes_back_as_it_was_stored(store):
    stored = experience("数据库 " * 400, " two\nlines\0 ", metadata={"line": [1, None]}, tags=["sql"])
    assert store.store_experience(stored) == stored.experience_id
    with ExperienceStore("scanner") as reopened:
        assert reopened.retrieve_experiences() == [stored]


def test_retrieval_is_newest_first_and_filtered(store):
    old, sure, new = stored = [
        experience("old", days_old=2),
        experience("sure", type="insight", days_old=1, confidence=0.9),
        experience("new"),
    ]
    store.store_experiences(stored)
    assert store.retrieve_experiences(limit=2) == [new, sure]
    assert store.retrieve_experiences(experience_type=ExperienceType.FAILURE) == [new, old]
    assert store.retrieve_experiences(min_confidence=0.8) == [sure]
    assert store.get_statistics()["by_type"] == {"success": 0, "failure": 2, "pattern": 0, "insight": 1}


def test_relevant_retrieval_leaves_out_the_unrelated(store):
    wanted = experience("SQL injection in the login form", "bind parameters")
    store.store_experiences([experience("broken anchor in the tutorial", "rename the heading"), wanted])
    assert store.retrieve_relevant(current_context="sql injection in login") == [wanted]


def test_storing_an_id_again_replaces_the_row_and_its_words(store):
    first = experience("walrus")
    store.store_experiences([first, replace(first, context="penguin")])
    assert (indexed(store.path, "walrus"), indexed(store.path, "penguin")) == ([], ["penguin"])


def test_agents_that_share_a_file_keep_their_own_rows(tmp_path):
    shared = experience()
    with ExperienceStore("one", tmp_path) as one, ExperienceStore("two", tmp_path) as two:
        one.store_experience(shared)
        assert two.store_experience(shared) == two.store_experience(shared) != shared.experience_id
        with pytest.raises(MemloopError, match="two has no experience"):
            two.delete_experience(shared.experience_id)
        assert two.clear() == 1
        assert one.retrieve_experiences() == [shared]


def test_a_batch_with_one_bad_experience_stores_nothing(store):
    with pytest.raises(MemloopError, match="metadata is not JSON"):
        store.store_experiences([experience(), experience(metadata={"when": object()})])
    assert store.get_statistics()["total_experiences"] == 0


@pytest.mark.parametrize("name", ["", "..", "../up", "/etc", "a/b", "a\\b", "C:", ".git", "NUL", "a\n", "x" * 65])
def test_an_agents_name_cannot_leave_the_storage_folder(home, name):
    with pytest.raises(MemloopError, match="cannot be an agent's name"):
        ExperienceStore(name)
    assert not (home / ".amplihack").exists()


def test_secrets_never_reach_the_file(store, home):
    token, password = "ghp_" + "a1b2c3" * 6, "hunter" + "22"
    metadata = {"env": [{"url": f"postgres://u:{password}@db.invalid/x"}], "password": password, token: 1}
    store.store_experience(experience(f"push {token}", f"see {home}/log", metadata=metadata, tags=[token]))
    assert not any(secret.encode() in bytes_on_disk(store.path) for secret in (token[4:], password))
    assert store.retrieve_experiences()[0].outcome == "see ~/log"


def test_code_is_stored_as_a_reference(store):
    code = "def launch():\n    return rocket()"
    metadata = {"snippet": code, "code": "E501", "path": "src/app.py"}
    store.store_experience(experience(f"Slow:\n```python\n{code}\n```\nin app.py", metadata=metadata))
    (stored,) = store.retrieve_experiences()
    reference = stored.metadata["snippet"]
    assert reference.startswith("[code: 2 lines, sha256 ")
    assert stored.context == f"Slow:\n{reference}\nin app.py"
    assert stored.metadata == metadata | {"snippet": reference}
    assert b"rocket" not in bytes_on_disk(store.path)
    store.store_experience(stored)
    assert store.retrieve_experiences() == [stored]


def test_deleted_text_is_gone_from_the_file_its_index_and_its_wal(store):
    doomed = experience("zqxjkv was here", metadata={"note": "wvbnmq " * 2000})
    store.store_experiences([experience("kept"), doomed])
    store.retrieve_relevant("zqxjkv")
    assert b"zqxjkv" in bytes_on_disk(store.path)
    store.delete_experience(doomed.experience_id)
    assert b"qxjkv" not in bytes_on_disk(store.path) and b"wvbnmq" not in bytes_on_disk(store.path)
    assert indexed(store.path, "kept") == ["kept"]


def test_clear_takes_only_what_passes_both_filters(store):
    kept = [experience("new"), experience("other type", type="success", days_old=40)]
    store.store_experiences([*kept, experience("old", days_old=40)])
    assert store.clear(older_than_days=30, experience_type=ExperienceType.FAILURE) == 1
    assert store.retrieve_experiences() == kept


def test_one_bad_row_of_another_tool_does_not_hide_the_rest(store):
    store.store_experience(experience("sound"))
    sql(
        store.path,
        "INSERT INTO experiences VALUES ('x', 'scanner', 'hunch', '', x'ff', 7, -1, '{oops', '3', 0)",
    )
    sound, mended = store.retrieve_experiences()
    assert (sound.context, mended.confidence, mended.metadata) == ("sound", 1, {"unreadable": "{oops"})
