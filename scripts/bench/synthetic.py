#!/usr/bin/env python3
"""Generate a realistic `.learnings` folder of any size, for benchmarks.

usage: synthetic.py FOLDER SIZE [--seed N]

Entries are about 250 bytes. A few tools and words are in a tenth of them and most names are in one or two,
as in real logs. One in ten is Chinese.
"""

# ruff: noqa: E501 (a template reads best on one line)
import argparse
import random
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from memloop.ledger import keys
from memloop.ledger.entry import Entry
from memloop.ledger.syntax import journal
from memloop.ledger.writing import settle

ERRORS = [
    ("pytest tests/{area}/test_{name}.py", "ModuleNotFoundError: No module named '{rare}'", "add {rare} to the dev group and run `uv sync`"),
    ("pytest tests/{area} -k {name}", "AssertionError in test_{name}: the {thing} is {state} after the {thing2} {verb}s", "{verb} the {thing} in a fixture, not at import"),
    ("python -m {area}.{name}", "AttributeError: '{Class}' object has no attribute '{rare}'", "call {Class}.{name}() before you {verb} the {thing}"),
    ("npm install {rare}", "npm ERR! ERESOLVE unable to resolve dependency tree for {rare}@{version}", "run `pnpm add {rare}` in packages/{area}"),
    ("npm run build:{area}", "src/{area}/{name}.ts({line},5): error TS2339: Property '{rare}' does not exist on type '{Class}'", "regenerate the {thing} types with `npm run gen:{name}`"),
    ("cargo test -p {rare}", "error[E0599]: no method named `{name}` found for struct `{Class}`", "enable the {area} feature: `cargo test -p {rare} --features {area}`"),
    ("go test ./internal/{area}/...", "panic: {Class}.{name} used a {state} {thing} in the {thing2} goroutine", "hold the {thing} lock while you {verb} the {thing2}"),
    ("docker compose up {rare}", "Bind for 0.0.0.0:{port} failed: port is already allocated by the {area} {thing}", "stop the {state} {rare} container first"),
    ("git push origin {area}/{rare}", "rejected by the {name} hook: the {thing} is {state}", "{verb} the {thing}, then push again"),
    ("make {rare}", "No rule to make target 'build/{area}/{name}.o', needed by '{rare}'", "run `make {rare} AREA={area}` from the root"),
    ("kubectl apply -f deploy/{rare}.yaml", "admission webhook denied the request: {Class} has a {state} {thing}", "set {name} in the {area} overlay and {verb} the {thing2}"),
    ("alembic upgrade head", "sqlalchemy.exc.OperationalError: no such column: {area}.{rare}", "{verb} the {thing} table before the {name} migration"),
    ("terraform plan -target=module.{rare}", "Error: Unsupported argument {name} in the {area} {thing}", "pin the {rare} provider to {version}"),
]  # fmt: skip
LEARNINGS = [
    ("The {area} {thing} is {state} whenever {Class} has to {verb} a {thing2} from {rare}", "{verb} the {thing} first, and check {name} afterwards"),
    ("The user wants every {thing} in {area} to go through {Class}, not {rare}", "use {Class}.{name} to {verb} a {thing2}"),
    ("{rare} {version} no longer lets a {thing} {verb} a {state} {thing2}", "wrap it in {name}() and keep the {area} tests green"),
    ("Changing src/{area}/{name}.py leaves the {rare} {thing} {state}", "run `make {name}` and commit the {thing2} with the change"),
    ("A {state} {thing} made the {area} {thing2} ten times slower in {rare}", "{verb} in batches through {Class}"),
]  # fmt: skip
CHINESE = (
    "修改 {rare} 的{名}之后，{名2}没有同步{动}，导致{名}检查失败",
    "先{动}{名2}，再运行 `make {name}` 确认{名}正常",
)
WORDS = {
    "area": "api auth billing search checkout admin reports gateway worker mobile docs storage inbox ledger maps",
    "thing": """cache token session schema queue config index request response user invoice cursor socket lock
        template route bundle snapshot certificate timezone locale webhook payload header migration fixture
        thumbnail manifest cookie transaction replica quota tenant upload price coupon font layout modal""",
    "state": "stale empty missing expired duplicated locked truncated unsigned closed unsorted corrupt shared",
    "verb": """refresh validate rebuild close retry sort escape flush load register encode render sign merge
        rotate parse reset publish compress paginate""",
    "名": "配置 缓存 数据库 接口 页面 测试 依赖 权限 日志 索引 模板 证书 队列 路由",
    "动": "更新 清理 重建 校验 备份 刷新 部署 迁移",
}  # fmt: skip
SYLLABLES = "ba co da fen gri hal jo ka lum mer nox or pli qua ros sil tor ul vex wen yar zed"


def lessons(size: int, seed: int = 0) -> Iterator[tuple[str, str, str, str]]:
    """Kind, subject, what and action of `size` different lessons."""
    chance, seen = random.Random(seed), set()
    while len(seen) < size:
        blanks, roll = _blanks(chance), chance.random()
        if roll < 0.6:
            kind, texts = "error", chance.choice(ERRORS)
        else:
            category = chance.choice(["correction", "knowledge", "pattern", "gotcha", "optimization"])
            kind, texts = "learning", (category, *(CHINESE if roll > 0.9 else chance.choice(LEARNINGS)))
        subject, what, action = (text.format_map(blanks) for text in texts)
        if what not in seen:
            seen.add(what)
            yield kind, subject, what, action


def _blanks(chance: random.Random) -> dict[str, str]:
    def pick(group: str) -> str:
        choices = WORDS[group].split()
        return choices[int(len(choices) * chance.random() ** 2)]

    blanks = {group: pick(group) for group in WORDS}
    return blanks | {
        "thing2": pick("thing"),
        "名2": pick("名"),
        "name": f"{pick('verb')}_{pick('thing')}",
        "Class": pick("area").title() + pick("thing").title(),
        "rare": "".join(chance.choices(SYLLABLES.split(), k=chance.randint(2, 4))),
        "version": f"{chance.randint(1, 9)}.{chance.randint(0, 30)}",
        "line": str(chance.randint(1, 900)),
        "port": str(chance.randint(3000, 9000)),
    }


def write(root: str | Path, size: int, seed: int = 0) -> None:
    """Write `size` entries, spread over the past year, to the ledgers and journal in `root/.learnings`."""
    chance, numbers, rows = random.Random(seed), Counter[str](), []
    lines = {"error": ["# Errors", ""], "learning": ["# Learnings", ""]}
    for at, (kind, *texts) in enumerate(lessons(size, seed)):
        day = date.today() - timedelta(days=365 - 365 * at // size)
        prefix = f"{'ERR' if kind == 'error' else 'LRN'}-{day:%Y%m%d}"
        numbers[prefix] += 1
        entry = Entry(kind, *texts)
        entry.id, entry.date = f"{prefix}-{numbers[prefix]:03}", str(day)
        entry.count, entry.severity = (
            chance.choice([1] * 9 + [2]),
            chance.choice(["low", "medium", "medium", "high"]),
        )
        entry.key = keys.derive(kind, entry.date, texts, external=False)
        lines[kind].append(settle.new_line(entry, {}, pin=False))
        began = {} if entry.severity == "medium" else {"severity": entry.severity}
        for number in range(1, entry.count + 1):
            first = {"sketch": keys.sketch(" ".join(texts)), "began": began} if number == 1 else {}
            row = journal.new("seen", entry.key, entry.id, {"at": f"{day}T12:00:0{number}.000Z", "n": number, **first})
            rows.append(journal.write(row))
    folder = Path(root) / ".learnings"
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in {
        "errors.md": lines["error"],
        "learnings.md": lines["learning"],
        "journal.jsonl": rows,
    }.items():
        (folder / name).write_text("\n".join(content) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("size", type=int)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if (arguments.folder / ".learnings").exists():
        parser.error(f"{arguments.folder} has a .learnings folder already; name an empty folder")
    write(arguments.folder, arguments.size, arguments.seed)
