import textwrap

import pytest

from memloop import Experience, ExperienceStore, ExperienceType
from memloop.agents import load
from memloop.agents.builtin import slow_code, timings


def run(target):
    return load("performance-optimizer").run(target)


@pytest.fixture
def rules_in(repo, write):
    def rules_in(body):
        write("a.py", "def f(xs, ys):\n" + textwrap.indent(body, "    "))
        report = run(repo)
        assert not report.skipped
        return [result.finding.rule for result in report.findings]

    return rules_in


@pytest.mark.parametrize(
    ("rule", "body"),
    [
        ("query-in-loop", "return [User.objects.get(id=x) for x in xs]"),
        ("query-in-loop", "for x in xs:\n  orders = Order.objects.filter(user=x)"),
        ("query-in-loop", "for x in xs:\n  session.query(User).filter_by(id=x).first()"),
        ("query-in-loop", "for x in xs:\n  cursor.execute(f'SELECT * FROM t WHERE id = {x}')"),
        ("query-in-loop", "for x in xs:\n  db.execute(BY_ID, (x,))"),
        ("write-in-loop", "for x in User.objects.all():\n  x.seen = 1\n  x.save()"),
        ("write-in-loop", "for x in xs:\n  conn.execute('INSERT INTO t VALUES (?)', (x,))"),
        ("request-in-loop", "for x in xs:\n  requests.get(x).json()"),
        ("open-in-loop", "for x in xs:\n  with open(ys, 'a') as out:\n    out.write(x)"),
        ("search-in-loop", "seen = []\nfor x in xs:\n  if x not in seen:\n    seen.append(x)"),
        ("nested-loop-join", "for x in xs:\n  for y in ys:\n    if x.id == y.owner:\n      print(x, y)"),
        ("nested-loop-join", "return [(x, y) for x in xs for y in ys if x.id == y.owner]"),
        ("shift-in-loop", "while xs:\n  xs.pop(0)"),
        ("copy-in-loop", "for x in xs:\n  ys = ys + [x]"),
        ("concatenation-in-loop", "for x in xs:\n  self.text += f'{x}'"),
        ("invariant-in-loop", "for x in xs:\n  re.compile('a+').match(x)"),
        ("sort-for-one", "return sorted(xs)[-1]"),
        ("fetch-to-count", "return len(User.objects.all())"),
    ],
)
def test_slow_code_is_found(rules_in, rule, body):
    assert rules_in(body) == [rule]


@pytest.mark.parametrize(
    "body",
    [
        "for x in User.objects.filter(id__in=xs):\n  print(x)",
        "for x in User.objects.all():\n  x.save()",
        "for x in ('a', 'b'):\n  User.objects.get(name=x)",
        "for batch in chunked(xs):\n  User.objects.filter(id__in=batch).delete()",
        "for x in xs:\n  if x:\n    return User.objects.get(id=x)",
        "for x in xs:\n  ys = ys.objects.filter(a=x)",
        "for x in xs:\n  db.execute(f'SELECT * FROM {x} WHERE a = 1')",
        "for x in xs:\n  query.get(x)",
        "for x in xs:\n  def later():\n    return requests.get(x)",
        "while True:\n  requests.get(xs)",
        "for x in xs:\n  open(x).read()",
        "seen = set()\nfor x in xs:\n  if x in seen:\n    seen.add(x)",
        "for x in xs:\n  for y in x.parts:\n    if x.id == y.owner:\n      print(y)",
        "for x in xs:\n  ys.append(x)\n  print(sorted(ys))",
    ],
)
def test_sound_code_passes(rules_in, body):
    assert rules_in(body) == []


@pytest.mark.parametrize("rule", slow_code.ADVICE)
def test_every_piece_of_advice_can_be_timed(rule, monkeypatch):
    monkeypatch.setattr(timings, "ITEMS", 20)
    monkeypatch.setattr(timings, "_NUMBERS", list(range(20)))
    assert all(seconds > 0 for seconds in timings.measure(rule))


def test_timings_are_measured_once_without_running_the_target(repo, write):
    write("a.py", "open('ran', 'w')\nsorted(xs)[0]\n")
    first, second = run(repo), run(repo)
    (timing,) = (one for one in first.stored if "timing" in one.tags)
    assert first.findings[0].finding.evidence == second.findings[0].finding.evidence == timing.outcome
    assert second.stored == []
    assert not (repo / "ran").exists()


@pytest.mark.parametrize("slowest", ["sort-for-one", "fetch-to-count"])
def test_advice_is_ranked_by_the_stored_timings(rules_in, slowest):
    with ExperienceStore("performance-optimizer") as store:
        for rule in ("sort-for-one", "fetch-to-count"):
            timing = {"rule": rule, "before": 0.01 if rule == slowest else 0.001, "after": 0.0001}
            store.store_experience(
                Experience(ExperienceType.INSIGHT, rule, "timed", 0.9, metadata=timing, tags=["timing"])
            )
    assert rules_in("sorted(xs)[0]\nlen(User.objects.all())")[0] == slowest
