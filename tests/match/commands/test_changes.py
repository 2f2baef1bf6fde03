import pytest

from memloop.match.commands.changes import worth_keeping


@pytest.mark.parametrize(
    ("failed", "output", "later", "edited"),
    [
        ("npm install", "ERESOLVE", "npm install --legacy-peer-deps 2>&1 | tail", False),
        ("npm install a", "ERESOLVE", "pnpm add a", False),
        ("pytest tests/a.py", "No module named 'shop'", "PYTHONPATH=src pytest tests/b.py", False),
        ("python x.py", "sh: python: command not found", "python3 x.py", True),
        ("./ship.sh", "error: --region is required", "./ship.sh --region eu", True),
        ("pip install yaml", "No matching distribution found for yaml", "pip install pyyaml", False),
        ("npm run test:all", 'Missing script: "test:all"', "npm run test", False),
        ("cargo build", "could not find Cargo.toml", "cd core && cargo build", False),
        ("npm test", "Cannot find module", "npm ci && npm test", False),
        ("tar -xzf a.tar.xz", "not in gzip format", "tar -xJf a.tar.xz", False),
    ],
)
def test_a_change_in_how_a_job_is_done_is_a_lesson(failed, output, later, edited):
    assert worth_keeping(failed, output, later, edited)


@pytest.mark.parametrize(
    ("failed", "output", "later", "edited"),
    [
        ("pytest", "AssertionError", "pytest", False),
        ("pytest", "AssertionError", "pytest --cov", True),
        ("pytest", "AssertionError", "pytest -x -q tests/a.py -k login", False),
        ("pytest", "AssertionError", "sed -i s/a/b/ x.py && pytest --cov", False),
        ("cat a.txt", "cat: a.txt: No such file", "cat -n docs/a.txt", False),
        ("ls build", "ls: cannot access 'build'", "ls -la", False),
        ("make", "error: x undeclared", "git status", False),
        ("git push", "rejected", "git log", False),
        ("shipit go", "usage: shipit", "shipit --help", False),
        ("python -c 'import a'", "No module named 'a'", "python -u -c 'print(1)'", False),
        ("ruff check .", "E501 Line too long", "ruff check --fix .", False),
        ("make", "", "make CC=clang", False),
    ],
)
def test_ordinary_work_is_not(failed, output, later, edited):
    assert not worth_keeping(failed, output, later, edited)
