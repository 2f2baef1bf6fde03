import json
import os

import pytest

from memloop import MemloopError
from memloop.agents import load
from tests.store.samples import sql
from tests.support import commit

CODE = """
def tested(x):
    return x

def simple(x):
    "Not a statement."
    if x:
        return 1
    return 2

def tangled(x):
    if x > 1 and x < 9:
        return 1
    if x:
        return 2
    return 3

def trivial():
    return 1

@deprecated("use simple")
def retired(x):
    if x:
        return 1
    return 2
"""
RAN, MISSED = [1, 2, 4, 10, 17, 20, 21], [6, 7, 8, 11, 12, 13, 14, 15, 18, 22, 23, 24]
HITS = dict.fromkeys(RAN, 3) | dict.fromkeys(MISSED, 0)


def lcov(path, hits=HITS):
    return f"TN:\nSF:{path}\n" + "".join(f"DA:{line},{count}\n" for line, count in hits.items()) + "end_of_record\n"


LINES = "".join(f'<line number="{line}" hits="{count}"/>' for line, count in HITS.items())
REPORTS = {
    "coverage/lcov.info": lcov("C:\\ci\\shop\\a.py").replace("\n", "\r\n"),
    "coverage.json": json.dumps({"files": {"shop/a.py": {"executed_lines": RAN, "missing_lines": MISSED}}}),
    "coverage.xml": '\ufeff<?xml version="1.0"?><coverage><sources><source>/ci/shop</source></sources>'
    f'<class filename="a.py"><lines>{LINES}</lines></class></coverage>',
}


@pytest.fixture(autouse=True)
def project(write):
    write("shop/a.py", CODE)
    write("other/a.py", "")


def run(**options):
    return load("test-coverage-analyzer").run(**options)


def places(report):
    return [f"{result.finding.path}:{result.finding.line}" for result in report.findings]


@pytest.mark.parametrize("name", REPORTS)
def test_each_format_is_found_and_ranks_the_complex_function_first(write, name):
    write(name, REPORTS[name])
    report = run()
    assert places(report) == ["shop/a.py:10", "shop/a.py:4"]
    assert report.findings[0].finding.evidence.startswith("5 of 5 lines never ran; complexity 4")


@pytest.mark.parametrize("branches", [False, True])
def test_the_data_file_of_coverage_py_is_read(repo, branches):
    data = repo / ".coverage"
    for table in ("file (id, path)", "line_bits (file_id, numbits)", "arc (file_id, tono)"):
        sql(data, f"CREATE TABLE {table}")
    sql(data, "INSERT INTO file VALUES (1, ?)", str(repo / "shop/a.py"))
    if branches:
        sql(data, f"INSERT INTO arc VALUES {', '.join(f'(1, {line})' for line in RAN)}")
    else:
        sql(data, "INSERT INTO line_bits VALUES (1, ?)", sum(1 << line for line in RAN).to_bytes(3, "little"))
    report = run()
    assert places(report) == ["shop/a.py:10", "shop/a.py:4"]
    assert report.findings[1].finding.evidence.startswith("3 of 3 lines")


def test_a_run_of_like_functions_does_not_fill_the_list(write):
    operator = "def op{}(x):\n    if x:\n        x += 1\n    if x > 2:\n        x += 2\n    return x\n"
    write("ops.py", "".join(map(operator.format, range(5))) + "def other(x):\n    if x:\n        x = 0\n    return x\n")
    write("lcov.info", "SF:ops.py\n" + "".join(f"DA:{line},0\n" for line in range(1, 35)) + "end_of_record\n")
    assert places(run())[:2] == ["ops.py:1", "ops.py:31"]


def test_past_fixes_raise_a_file(repo, write):
    commit(repo, "Begin")
    write("shop/z.py", CODE)
    commit(repo, "Fix the total")
    assert places(run(coverage=write("r", lcov("shop/a.py") + lcov("shop/z.py"))))[0] == "shop/z.py:10"


def test_a_finding_is_fixed_by_a_test_and_not_by_a_report_that_lacks_its_file(write):
    run(coverage=write("r", lcov("shop/a.py")))
    partial = run(coverage=write("r", lcov("other/a.py")))
    assert (partial.fixed, list(partial.skipped)) == ([], ["shop/a.py"])
    merged = run(coverage=write("r", lcov("shop/a.py", {6: 1, 7: 1}) + lcov("shop/a.py")))
    assert ([result.finding.line for result in merged.fixed], places(merged)) == ([4], ["shop/a.py:10"])


def test_a_report_older_than_the_code_is_pointed_out(write):
    os.utime(write("lcov.info", lcov("shop/a.py")), (1e9, 1e9))
    assert "1 file changed since" in run().remarks[0]


@pytest.mark.parametrize("content", ["", "{}", "<coverage", "SQLite format 3", lcov("elsewhere.py")])
def test_a_file_that_is_no_report_of_this_project_is_refused(write, content):
    with pytest.raises(MemloopError, match=r"bad.*make one with"):
        run(coverage=write("bad", content))


def test_without_a_report_it_says_how_to_make_one_and_no_other_agent_takes_one(cli):
    assert "coverage run -m pytest" in cli("agent", "run", "test-coverage-analyzer", code=1).stderr
    assert "does not read a coverage file" in cli("agent", "run", "bug-predictor", "--coverage", "r", code=2).stderr
