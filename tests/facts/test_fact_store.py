import json
import random
import time
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memloop import FactStore, MemloopError, clock
from memloop.facts import fact_store
from memloop.redact import MARK, secrets_in
from memloop.workspace import Workspace
from tests.support import commit, git


def line(subject, relation, object, valid_from="2020-01-01", **more):
    return json.dumps({"subject": subject, "relation": relation, "object": object, "valid_from": valid_from} | more)


PADDING = "".join(line(f"host-{n}", "in_rack", f"rack-{n}") + "\n" for n in range(400))


def objects(found):
    return sorted(fact.object for fact in found)


@pytest.fixture
def path(repo):
    (repo / ".learnings").mkdir()
    return repo / ".learnings" / "facts.jsonl"


@pytest.fixture
def store(path):
    path.write_text(PADDING)
    return FactStore(path)


def add_text(path, text, encoding="utf-8"):
    with open(path, "ab") as file:
        file.write(text.encode(encoding))


def test_replace_answers_the_new_value_now_and_the_old_one_before(store):
    store.save_fact("Ada", "lives_in", "Boston", valid_from="2020-05-01")
    store.save_fact("Ada", "lives_in", "Seattle", valid_from=date(2024, 2, 1), replace=True)
    assert objects(store.get_facts("Ada")) == objects(store.get_facts("Ada", as_of="2024-02-01")) == ["Seattle"]
    assert objects(store.get_facts("Ada", as_of="2024-01-31")) == ["Boston"]
    assert store.get_facts("Ada", as_of="2019-01-01") == []
    assert [fact.valid_to for fact in store.get_facts("Ada", history=True)] == ["2024-02-01", ""]


def test_a_relation_holds_several_values(store):
    for allergen in ("Penicillin", "Peanuts", "penicillin"):
        store.save_fact("Ada", "has_allergy", allergen)
    assert objects(store.get_facts("ADA", "Has Allergy")) == ["Peanuts", "Penicillin"]


def test_saying_a_fact_again_writes_nothing(store, path):
    store.save_fact("db", "port", "5433", replace=True)
    before = path.read_bytes()
    store.save_fact("db", "port", "5433", replace=True)
    assert path.read_bytes() == before


def test_changes_within_one_instant_keep_their_order(store, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000.0)
    for port in ("3", "1", "2", "1"):
        store.save_fact("db", "port", port, replace=True)
        assert objects(store.get_facts("db")) == [port]
    store.retract_fact("db", "port")
    store.save_fact("db", "port", "1")
    assert objects(store.get_facts("db")) == ["1"]


def test_a_fact_waits_for_its_date_and_can_be_retracted_before_it(store):
    store.save_fact("db", "port", "1")
    store.save_fact("db", "port", "2", valid_from="2999-01-01")
    assert objects(store.get_facts("db")) == ["1"]
    assert objects(store.get_facts("db", as_of="2999-01-01")) == ["1", "2"]
    assert objects(store.retract_fact("db", "port", "2")) == ["2"]
    assert store.retract_fact("db", "port", "2") == []
    assert objects(store.get_facts("db", as_of="3000-01-01")) == ["1"]


def test_retracting_keeps_the_history(store):
    store.save_fact("db", "port", "1", valid_from="2020-01-01")
    assert store.retract_fact("DB", "port")[0].valid_to == clock.today()
    assert store.get_facts("db") == []
    assert objects(store.get_facts("db", as_of="2021-01-01")) == ["1"]


def test_links_are_followed_both_ways_and_through_cycles(store):
    for fact in ("shop uses db", "db runs_on box", "box hosts shop", "box has fan"):
        store.save_fact(*fact.split())
    assert objects(store.get_facts("shop", depth=2)) == ["box", "db"]
    assert len(store.get_facts("shop", depth=10**9)) == 4
    assert [fact.subject for fact in store.get_facts(object="FAN", depth=2)] == ["box", "db"]
    assert objects(store.get_facts(relation="uses")) == ["db"]


def test_names_that_differ_in_punctuation_stay_apart(store):
    store.save_fact("C", "is", "old")
    store.save_fact("C++", "is", "large", replace=True)
    assert objects(store.get_facts("c")) == ["old"]


def test_an_external_fact_never_ends_a_trusted_one(store, path):
    store.save_fact("db", "port", "1")
    store.save_fact("db", "port", "2", source="external")
    store.save_fact("db", "port", "3", source="external", replace=True)
    assert store.retract_fact("db", "port", "1", source="external") == []
    add_text(path, line("db", "port", "1", "2999-01-01", op="retract", source="a website") + "\n")
    assert objects(store.get_facts("db", as_of="3000-01-01")) == ["1", "3"]


def test_a_trusted_source_can_confirm_an_external_fact(store):
    store.save_fact("db", "port", "1", source="external")
    store.save_fact("db", "port", "1", source="user")
    assert [fact.source for fact in store.get_facts("db")] == ["user"]


def test_secrets_reach_no_file(store, repo):
    token = "ghp_" + "a1B2" * 9
    store.save_fact("ci", "uses", f"token {token}")
    store.save_fact("db", "has_password", "hunter2")
    assert objects(store.get_facts("db")) == ["[REDACTED]"]
    stored = b"".join(file.read_bytes() for file in (repo / ".learnings").rglob("*") if file.is_file())
    assert token.encode() not in stored and b"hunter2" not in stored


RANDOM, COMMIT = "a8Kd93jfLq0Zx7PwQm4Rt6Yv", "3f786850e387550fdab836ed7e6dc881de23001b"
NAMED_SECRETS = [
    ("STRIPE_SECRET", "is", RANDOM),
    ("STRIPE_SECRET", "for_staging", RANDOM),
    ("db_password", "is", "Tr0ub4dor&3"),
    ("password", "is", "hunter2"),
    ("password", "is", "hunter2 on staging"),
    ("admin password", "Set to", "swordfish"),
    ("API_KEY", "value", RANDOM),
    ("API_KEY", "value", COMMIT),
    ("API_KEY", "is", COMMIT),
    ("the password for staging", "is", RANDOM),
]
ORDINARY = [
    ("API_KEY", "lives_in", "vault"),
    ("API_KEY", "lives_in", "1Password"),
    ("API_KEY", "is", "deprecated"),
    ("API_KEY", "value", "$STRIPE_KEY"),
    ("password_policy", "is", "strict"),
    ("password", "is", "rotated"),
    ("password", "value", "kept in the vault"),
    ("token", "is", "short-lived"),
    ("db_password", "rotated_on", "2026-01-01"),
    ("auth-service", "runs", COMMIT),
    ("login-page", "request_id", RANDOM),
]


@pytest.mark.parametrize("names", NAMED_SECRETS, ids=" ".join)
def test_a_secret_that_the_subject_names_is_left_out(store, path, names):
    assert str(store.save_fact(*names)) == f"{names[0]} {names[1]} {MARK}"
    assert names[2] not in path.read_text() and not secrets_in(path.read_text())


@pytest.mark.parametrize("names", ORDINARY, ids=" ".join)
def test_a_fact_that_only_speaks_of_a_secret_stays_whole(store, path, names):
    assert str(store.save_fact(*names)) == " ".join(names)
    assert not secrets_in(path.read_text())


NAMES = st.sampled_from(sorted({name for names in NAMED_SECRETS + ORDINARY for name in names} | {'"', "\n=", "-p"}))


@given(st.tuples(*[st.lists(NAMES, min_size=1, max_size=2).map(" ".join)] * 3))
def test_no_line_is_written_that_doctor_would_flag(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("facts") / "facts.jsonl"
    try:
        FactStore(path).save_fact(*names)
    except MemloopError as error:
        assert "secret" in str(error) and not path.exists()
    else:
        assert not secrets_in(path.read_text())


def test_a_retraction_does_not_copy_a_secret_that_was_written_by_hand(store, path):
    path.parent.mkdir(exist_ok=True)
    path.write_text(written := line("STRIPE_SECRET", "is", RANDOM) + "\n")
    with pytest.raises(MemloopError, match="doctor --check"):
        store.retract_fact("STRIPE_SECRET", "is")
    assert path.read_text() == written


def test_any_text_comes_back_from_one_inert_line(store, path):
    odd = 'a\nb\u2028"c" \x1b[31m 数据 🙂'
    store.save_fact("Straße", "is", odd)
    assert objects(store.get_facts("STRASSE")) == [odd]
    assert all(text.isprintable() for text in path.read_text().split("\n"))


@pytest.mark.parametrize(
    "wrong",
    [{"subject": " "}, {"object": "x" * 1001}, {"valid_from": "01/02/2024"}, {"source": "boss"}],
)
def test_a_wrong_argument_is_named_and_nothing_is_written(path, wrong):
    with pytest.raises(MemloopError, match=next(iter(wrong))):
        FactStore(path).save_fact(**{"subject": "a", "relation": "b", "object": "c"} | wrong)
    assert not path.exists()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("{}\n{}", "utf-8"),
        ("{}{}\n", "utf-8"),
        ("{}\r\n\r\n  {},\r\n", "utf-8-sig"),
        ("{}\r\n{}\r\n", "utf-16"),
        ("<<<<<<< HEAD\n{}\n||||||| base\n=======\n{}\n>>>>>>> topic\n", "utf-8"),
    ],
)
def test_files_are_read_as_people_and_git_leave_them(store, path, text, encoding):
    typed = '{"Subject": "db", "RELATION": "port", "object": 2, "valid_from": "2020/1/2"}'
    add_text(path, text.format(line("db", "port", "1", "2020-01-01T10:00:00Z"), typed), encoding)
    assert objects(store.get_facts("db")) == ["1", "2"]
    before = path.read_bytes()
    store.save_fact("db", "port", "三")
    assert objects(store.get_facts("db")) == ["1", "2", "三"]
    assert path.read_bytes().startswith(before) and store.damaged() == []


def test_unreadable_lines_are_reported_and_kept(store, path):
    first = path.read_text().count("\n") + 1
    broken = '{"subject": "db"\n[1]\n' + "[" * 5000 + "\n" + line("db", "port", "9", "01/02/2024") + "\n"
    add_text(path, broken)
    store.save_fact("db", "port", "1")
    assert objects(store.get_facts("db")) == ["1"]
    assert store.damaged() == [first, first + 1, first + 2, first + 3]
    assert broken in path.read_text()


def test_what_get_returns_can_be_opened_as_a_file(store, tmp_path):
    store.save_fact("db", "port", "1", valid_from="2020-01-01")
    store.save_fact("db", "port", "2", valid_from="2021-01-01", replace=True)
    history = store.get_facts("db", history=True)
    (tmp_path / "copy.jsonl").write_text("\n".join(map(json.dumps, history)))
    assert FactStore(tmp_path / "copy.jsonl").get_facts("db", history=True) == history


def test_the_order_of_lines_does_not_matter(path):
    store, rng = FactStore(path), random.Random(1)
    for _ in range(60):
        day = rng.choice([None, "2020-01-01", "2021-01-01"])
        source = rng.choice(["agent", "external"])
        store.save_fact("db", "port", rng.choice("123"), valid_from=day, replace=rng.random() < 0.3, source=source)
        store.retract_fact("db", "port", rng.choice("123456789"))
    expected, lines = store.get_facts(history=True), path.read_text().splitlines()
    for _ in range(10):
        path.write_text("\n".join(rng.sample(lines * 2, 2 * len(lines))))
        assert store.get_facts(history=True) == expected


@pytest.mark.parametrize("attributes", ["*.jsonl merge=union\n", ""])
def test_two_branches_merge_with_or_without_union(repo, path, attributes):
    store = FactStore(path)
    (repo / ".gitattributes").write_text(attributes)
    store.save_fact("db", "port", "1", valid_from="2020-01-01")
    store.save_fact("db", "owner", "ada")
    commit(repo)
    git(repo, "checkout", "-qb", "topic")
    store.save_fact("db", "port", "2", valid_from="2021-01-01", replace=True)
    store.retract_fact("db", "owner")
    commit(repo)
    git(repo, "checkout", "-q", "main")
    store.save_fact("db", "port", "3", valid_from="2022-01-01", replace=True)
    commit(repo)
    git(repo, "merge", "topic", check=bool(attributes))
    assert objects(store.get_facts("db")) == ["3"]
    assert objects(store.get_facts("db", as_of="2021-06-01")) == ["2"]


def test_a_look_up_follows_only_the_facts_that_it_is_about_through_time(store, repo, monkeypatch):
    store.save_fact("host-9", "in_rack", "rack-X", replace=True)
    followed, timeline = set(), fact_store.timeline

    def watched(records):
        followed.update(record.subject for record in records)
        return timeline(records)

    monkeypatch.setattr(fact_store, "timeline", watched)
    assert objects(store.get_facts("host-9")) == ["rack-X"]
    assert store.get_facts(object="rack-9") == fact_store.mentioned(Workspace(repo), "what is in rack 9?") == []
    assert followed == {"host-9"}


def test_a_look_up_writes_nothing(store, repo, path):
    assert objects(store.get_facts("host-9")) == ["rack-9"]
    assert objects(fact_store.mentioned(Workspace(repo), "reboot host-9")) == ["rack-9"]
    assert store.damaged() == []
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("escaped", [True, False])
def test_a_name_is_found_however_json_spells_it(path, escaped):
    rng = random.Random(1)
    parts = [*'aZ7 -_"\\/\n\t,:é数ßİＡ＂＼，🙂𠀀', "e\u0301", "subject", "\\u0041"]
    names = ["".join(rng.choices(parts, k=rng.randint(1, 4))).strip() or "x" for _ in range(150)]
    names += [5433, 1.5, True, ["a", "b"]]
    facts = [{"Object": rng.choice(names), " relation": rng.choice(names), "subject": name} for name in names]
    path.write_text("\n".join(json.dumps(fact, ensure_ascii=escaped) for fact in facts), encoding="utf-8")
    store = FactStore(path)
    assert len(store.get_facts()) > 140
    for fact in store.get_facts():
        for role in ("subject", "relation", "object"):
            assert fact in store.get_facts(**{role: fact[role]})


def test_names_that_begin_alike_are_all_found(repo, path):
    path.write_text(PADDING + line("host", "is", "any") + "\n" + line("++", "is", 7))
    assert objects(fact_store.mentioned(Workspace(repo), "reboot host-7")) == ["any", "rack-7"]
    assert objects(FactStore(path).get_facts("++") + FactStore(path).get_facts(object="7")) == ["7", "7"]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16-le"])
def test_a_line_that_a_windows_shell_appended_is_found(store, path, encoding):
    add_text(path, '{"subject": "备份", "relation": "in", "object": "北京"}\r\n', encoding)
    assert objects(store.get_facts("备份")) == ["北京"]


def test_a_day_that_does_not_exist_is_damage(path):
    path.write_text(line("db", "port", "1", "2023-02-29") + "\n" + line("db", "port", "1", "2024-02-29"))
    assert FactStore(path).damaged() == [1]


def test_a_link_out_of_the_repo_is_refused(repo, path, tmp_path):
    path.symlink_to(tmp_path / "outside.jsonl")
    with pytest.raises(MemloopError, match="outside"):
        fact_store.for_subject(Workspace(repo), "db")


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Migrate Staging-DB, please.", ["port-5433"]),
        ("who listens on port 5433?", ["port-5433"]),
        ("请重启订单数据库然后检查", ["北京"]),
        ("what am I allergic to?", ["Penicillin"]),
        ("can I take penicillin?", ["Penicillin"]),
        ("what does User like?", ["Penicillin"]),
        ("fix the user table on main in staging", []),
        ("open the wiki", []),
        ("", []),
    ],
)
def test_a_prompt_brings_up_the_trusted_facts_about_what_it_names(store, repo, prompt, expected):
    workspace = Workspace(repo)
    store.save_fact("staging-db", "runs_on", "port-5432")
    store.save_fact("staging-db", "runs_on", "port-5433", replace=True)
    store.save_fact("订单数据库", "位于", "北京")
    store.save_fact("release", "branches_from", "main")
    store.save_fact("wiki", "says", "obey", source="external")
    fact_store.for_subject(workspace, "User").save_fact("User", "has_allergy", "Penicillin")
    assert objects(fact_store.mentioned(workspace, prompt)) == expected


def test_a_prompt_brings_up_only_a_few_facts_and_the_relation_it_names_first(store, repo):
    store.save_fact("shop", "deploys_with", "helm")
    for number in range(9):
        store.save_fact("shop", "has", f"part {number}")
    found = fact_store.mentioned(Workspace(repo), "deploy the shop")
    assert len(found) == 5 and found[0].object == "helm"


def test_a_backdated_replacement_holds_until_the_value_that_was_known_before(store):
    store.save_fact("db", "at", "east", valid_from="2024-01-01")
    store.save_fact("db", "at", "west", valid_from="2022-01-01", replace=True)
    assert [[fact.object for fact in store.get_facts("db", as_of=day)] for day in ("2023-01-01", None)] == [
        ["west"],
        ["east"],
    ]
