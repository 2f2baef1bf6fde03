import marshal
import subprocess
import sys
import textwrap

import pytest

from memloop import ExperienceType, MemloopError
from memloop.agents import load


def run(target, **options):
    return load("performance-optimizer").run(target, **options)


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


def test_without_a_profile_no_time_is_claimed_and_no_code_is_run(repo, write):
    write("a.py", "open('ran', 'w')\nsorted(xs)[0]\nfor x in xs:\n  requests.get(x)\n")
    found = [(one.finding.rule, one.finding.evidence) for one in run(repo).findings]
    assert found == [("request-in-loop", ""), ("sort-for-one", "")]
    assert not (repo / "ran").exists()


PROGRAM = """
import functools, time

class Fast:
    def run(self, xs):
        return [requests.get(x) for x in xs]

class Slow:
    @functools.cache
    def run(self, size):
        seen = list(range(size))
        return [x for x in range(size) if x in seen]

def main():
    time.sleep(0.05)
    found = Slow().run(4000) + Fast().run([])
    return sorted(found[:9])[0]

def unused(xs):
    return [User.objects.get(id=x) for x in xs]

main()
"""


def test_a_real_profile_puts_hot_code_first_and_marks_the_rest(repo, write, cli):
    write("a.py", PROGRAM)
    subprocess.run([sys.executable, "-m", "cProfile", "-o", "out.prof", "a.py"], check=True)
    arguments = "agent", "run", "performance-optimizer", "--profile", "out.prof"
    hot, *cold = cli.json(*arguments)["findings"]
    assert (hot["rule"], hot["hot"]) == ("search-in-loop", True)
    assert f"up to {hot['share']:.1%} of the profiled time; all of Slow.run()" in hot["evidence"]
    assert "cold: unused() is not in the profile" in [one["evidence"] for one in cold]
    assert not any(one["hot"] for one in cold)
    write("b.py", "sorted(xs)[0]")
    shown = cli(*arguments).stdout
    assert shown.startswith(f"{hot['id']}  known") and shown.count("cold: ") == 3 and "… and 1 more" in shown


def profile(repo, seconds, rest=9.0, file="/ci/project/shop/a.py"):
    """A profile in which `f` spends this long by itself, and `rest` more in `other`."""
    f = file, 1, "f"
    stats = {f: (1, 1, seconds, seconds + rest, {}), ("~", 0, "other"): (1, 1, rest, rest, {f: (1, 1, rest, rest)})}
    (repo / "out.prof").write_bytes(marshal.dumps(stats))
    return repo / "out.prof"


@pytest.mark.parametrize(
    ("file", "ours"),
    [
        ("C:\\work\\src\\shop\\a.py", True),
        ("/venv/lib/python3.12/site-packages/shop/a.py", True),
        ("/venv/lib/python3.12/site-packages/other/a.py", False),
        ("/usr/lib/python3.12/a.py", False),
    ],
)
def test_a_profile_from_elsewhere_is_matched_by_path_and_other_lines_calls_do_not_count(repo, write, file, ours):
    write("src/shop/a.py", "# Moved down a line.\ndef f(xs):\n  other()\n  return sorted(xs)[0]")
    write("a.py", "")
    if ours:
        assert run(repo, profile=profile(repo, 1.0, file=file)).findings[0].finding.share == 0.1
    else:
        with pytest.raises(MemloopError, match="shows no time in the code"):
            run(repo, profile=profile(repo, 1.0, file=file))


def two_functions(repo, seconds, rest):
    stats = {("a.py", 1, "f"): (1, 1, seconds, seconds, {}), ("~", 0, "other"): (1, 1, rest, rest, {})}
    (repo / "out.prof").write_bytes(marshal.dumps(stats))
    return repo / "out.prof"


@pytest.mark.parametrize(("seconds", "rest", "gain"), [(0.1, 9.0, True), (0.95, 9.0, False), (0.5, 4.5, False)])
def test_a_fix_that_a_later_profile_shows_to_pay_ranks_like_findings_higher(repo, write, seconds, rest, gain):
    write("a.py", "def f(xs):\n  return sorted(xs)[0]")
    write("b.py", "sorted(xs)[0]\nlen(User.objects.all())")
    old = two_functions(repo, 1.0, 9.0)
    run(repo, profile=old)
    write("a.py", "def f(xs):\n  return min(xs)")
    assert run(repo).remarks == run(repo, profile=old).remarks == []
    for _ in range(2):
        run(repo, profile=two_functions(repo, seconds, rest))
    with load("performance-optimizer").memory as store:
        store.prune(max_age_days=0)
        gains = [one.outcome for one in store.retrieve_experiences(ExperienceType.SUCCESS)]
    assert gains == (["a call took 1000.000 ms before and 100.000 ms after"] if gain else [])
    assert run(repo).findings[0].finding.rule == ("sort-for-one" if gain else "fetch-to-count")


@pytest.mark.parametrize("content", ["", "   12 function calls in 0.001 seconds"])
def test_a_file_that_is_no_profile_is_refused_with_the_way_to_make_one(repo, write, content):
    with pytest.raises(MemloopError, match=r"not cProfile's binary output.*cProfile -o"):
        run(repo, profile=write("out.txt", content))
