from memloop.agents import load


def summing(name, items, total, field):
    return (
        f"def {name}({items}):\n    {total} = 0\n    for one in {items}:\n"
        f"        if one.{field} > 0:\n            {total} += one.{field}\n    return {total}\n"
    )


def run(target):
    return load("code-pattern-recognizer").run(target)


def test_a_copy_is_found_whatever_its_names_and_known_again_in_a_new_file(repo, write):
    write("a.py", summing("cost", "orders", "sum_", "price") + summing("mass", "boxes", "kg", "weight"))
    write("b.py", summing("area", "rooms", "m2", "size"))
    best = run(repo).findings[0].finding
    assert best.message.startswith("cost() is repeated at a.py:7, b.py:1; keep one function")
    write("c.py", summing("span", "roads", "km", "length"))
    report = run(repo)
    (new,) = (result for result in report.findings if result.status == "new")
    assert (report.examined, new.finding.path, new.finding.pattern, new.recognized) == (
        1,
        "c.py",
        best.pattern,
        True,
    )


def test_other_logic_is_no_copy_and_tests_are_left_alone(repo, write):
    original = summing("cost", "orders", "total", "price")
    write("a.py", original + original.replace("+=", "*=") + original.replace("return total", "return orders"))
    write("tests/test_a.py", original)
    assert run(repo).findings == []


def test_removing_one_of_two_copies_fixes_both(repo, write):
    write("a.py", summing("cost", "orders", "total", "price"))
    path = write("b.py", summing("mass", "boxes", "kg", "weight"))
    run(repo)
    path.unlink()
    assert len(run(repo).fixed) == 2


def test_a_long_block_in_different_functions_is_one_finding_for_each(repo, write):
    block = "".join(f"    v{n + 1} = step{n}(v{n}, {'v0, ' * n})\n" for n in range(12))
    write("a.py", f"def one(v0):\n{block}    return v12\ndef two(v0):\n    print(v0)\n{block}    del v0\n")
    assert [(result.finding.line, result.finding.message[:20]) for result in run(repo).findings] == [
        (2, "the block to line 13"),
        (17, "the block to line 28"),
    ]


def test_error_handling_that_is_repeated_three_times_is_found(repo, write):
    for number, body in enumerate(["return load(x)", "x.save()", "del x[0]"]):
        handler = f"except OSError as e{number}:\n        log.error('no {number}', e{number})\n        raise"
        write(f"m{number}.py", f"def f(x):\n    try:\n        {body}\n    {handler}\n")
        findings = [result.finding for result in run(repo).findings]
        assert len(findings) == (3 if number == 2 else 0)
    assert "OSError" in findings[0].message
    assert "context manager" in findings[0].message


def test_rows_of_declarations_are_not_copies(repo, write):
    rows = "".join(f"    parser.add_argument('--o{n}', default={n}, help='h')\n" for n in range(20))
    write("a.py", f"def options(parser):\n{rows}")
    assert run(repo).findings == []
