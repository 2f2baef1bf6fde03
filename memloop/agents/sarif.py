"""SARIF 2.1.0: reading what a checker prints, and writing a report."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

from memloop.agents.report import Report, Result
from memloop.version import __version__

_WEIGHTS = {"error": 0.8, "warning": 0.5, "note": 0.3, "none": 0.1}


class Flag(NamedTuple):
    """One result of a tool."""

    path: str
    """Absolute; empty if the result is about no file."""
    line: int
    columns: slice
    rule: str
    message: str
    weight: float


def read(output: str, folder: str) -> list[Flag]:
    """The results in a tool's output, which may have other text around the log. ValueError if it has none."""
    start = re.search(r"^\{", output, re.MULTILINE)
    try:
        log, _ = json.JSONDecoder().raw_decode(output[start.start() :] if start else output.lstrip())
        return [flag for run in log["runs"] for flag in _flags(run, folder)]
    except (KeyError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise ValueError(f"not SARIF: {error}") from error


def _flags(run: dict[str, Any], folder: str) -> Iterator[Flag]:
    failed = any(one.get("executionSuccessful") is False for one in run.get("invocations") or ())
    if failed and not run.get("results"):
        raise ValueError("the tool says that it failed")
    rules = run.get("tool", {}).get("driver", {}).get("rules") or []
    by_id = {rule.get("id"): rule for rule in rules}
    for result in run.get("results") or ():
        if result.get("suppressions") or result.get("kind") in ("pass", "notApplicable"):
            continue
        index = result.get("ruleIndex", -1)
        name = result.get("ruleId") or (rules[index] if index >= 0 else result.get("rule", {})).get("id")
        rule = by_id.get(name, {})
        level = result.get("level") or rule.get("defaultConfiguration", {}).get("level")
        place = (result.get("locations") or [{}])[0].get("physicalLocation", {})
        region = place.get("region", {})
        line = int(region.get("startLine", 1))
        end = region.get("endColumn") if region.get("endLine", line) == line else None
        columns = slice(max(int(region.get("startColumn", 1)) - 1, 0), int(end) - 1 if end else None)
        path = _path(place.get("artifactLocation", {}), run, folder)
        yield Flag(path, line, columns, str(name or "finding"), _message(result, rule), _WEIGHTS.get(level, 0.5))


def _message(result: dict[str, Any], rule: dict[str, Any]) -> str:
    message = result.get("message", {})
    words = str(message.get("text") or rule.get("messageStrings", {}).get(message.get("id"), {}).get("text", ""))
    for number, argument in enumerate(message.get("arguments") or ()):
        words = words.replace(f"{{{number}}}", str(argument))
    return " ".join(words.split())


def _path(location: dict[str, Any], run: dict[str, Any], folder: str) -> str:
    if "uri" not in location and "index" in location:
        location = run["artifacts"][location["index"]]["location"]
    if not location.get("uri"):
        return ""
    base = run.get("originalUriBaseIds", {}).get(location.get("uriBaseId"), {}).get("uri", "")
    uri = urljoin(base, location["uri"])
    path = unquote(urlsplit(uri).path if uri.startswith("file:") else uri, errors="surrogateescape")
    return os.path.realpath(os.path.join(folder, re.sub("^/(?=[A-Za-z]:)", "", path)))


def write(report: Report) -> dict[str, Any]:
    """The open findings as a log. Fixed ones are left out: code scanners close an alert that is absent."""
    rules = [{"id": rule} for rule in sorted({result.finding.rule for result in report.findings})]
    run = {
        "tool": {"driver": {"name": report.agent, "version": __version__, "rules": rules}},
        "originalUriBaseIds": {"ROOT": {"uri": Path(report.root).as_uri().rstrip("/") + "/"}},
        "results": list(map(_result, report.findings)),
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(result: Result) -> dict[str, Any]:
    finding = result.finding
    place = {
        "artifactLocation": {"uri": quote(finding.path, errors="surrogateescape"), "uriBaseId": "ROOT"},
        "region": {"startLine": max(finding.line, 1)},
    }
    return {
        "ruleId": finding.rule,
        "level": "warning" if finding.weight >= _WEIGHTS["warning"] else "note",
        "message": {"text": finding.message},
        "locations": [{"physicalLocation": place}],
        "baselineState": "new" if result.status == "new" else "unchanged",
        "rank": round(50 * result.score, 2),
        "properties": {"id": result.id, "pattern": finding.pattern},
    }
