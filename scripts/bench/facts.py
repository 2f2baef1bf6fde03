"""Times look-ups among many facts. Usage: python scripts/bench/facts.py [FACTS]"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from memloop import FactStore
from memloop.facts.fact_store import mentioned
from memloop.workspace import Workspace


def line(number: int) -> str:
    fact = {"subject": f"service-{number // 4}", "relation": f"uses_{number % 4}", "object": f"part-{number}"}
    return json.dumps(fact | {"valid_from": "2025-01-01"}) + "\n"


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def report(name: str, work: Callable[[int], object], runs: int) -> None:
    times = []
    for run in range(runs):
        start = cpu_seconds()
        work(run)
        times.append(cpu_seconds() - start)
    print(f"{name:<42}{statistics.median(times) * 1000:>9.1f} ms")


def measure(root: Path, size: int) -> None:
    path = root / ".learnings" / "facts.jsonl"
    path.parent.mkdir()
    path.write_text("".join(map(line, range(size))))
    workspace = Workspace(root)

    def get(run: int) -> None:
        assert len(FactStore(path).get_facts(f"service-{run}")) == 4

    def python(*arguments: str) -> None:
        subprocess.run([sys.executable, *arguments], cwd=root, check=True, stdout=subprocess.DEVNULL)

    print(f"{size:,} facts, {path.stat().st_size / 1e6:.1f} MB; medians of CPU time")
    report("look-up by subject", get, 20)
    report("look-up by object", lambda run: FactStore(path).get_facts(object=f"part-{run}"), 20)
    report("facts for a prompt", lambda run: mentioned(workspace, f"why is service-{run} so slow?"), 20)
    report("save_fact", lambda run: FactStore(path).save_fact("new", f"has_{run}", "part"), 20)
    report("memloop fact get, whole process", lambda _: python("-m", "memloop", "fact", "get", "service-1"), 20)
    report("python -c pass", lambda _: python("-c", "pass"), 20)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MEMLOOP_HOME"] = os.path.join(scratch, "home")
        measure(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10_000)
