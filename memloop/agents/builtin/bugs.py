"""bug-predictor: the files with the most recent fixes for their length."""

from __future__ import annotations

from collections.abc import Iterator

from memloop import text
from memloop.agents.builtin import history
from memloop.agents.builtin.code import ComplexityChecker, Routine
from memloop.agents.checker import Survey
from memloop.agents.finding import Finding, digest

SHARE_TO_READ = 0.2
_SHORTEST = 50  # Opening a file costs a reviewer as much as this many lines.


class BugChecker(ComplexityChecker):
    def conclude(self, survey: Survey) -> Iterator[Finding]:
        """The riskiest files, until they hold a fifth of the lines. Commits and then complexity break ties."""
        commits, ranking = history.last_year(survey), []
        for path, (lines, functions) in survey.facts.items():
            if lines:
                fixes = sum(commit.fix for commit in commits[path])
                complexity = sum(Routine(*one).complexity for one in functions)
                ranking.append((fixes / max(lines, _SHORTEST), len(commits[path]), complexity, path, lines, fixes))
        if ranking and not any(fixes for *_, fixes in ranking):
            survey.remarks.append("git shows no fix in the last year, so files are ranked by commits and complexity")
        left = SHARE_TO_READ * sum(lines for lines, _ in survey.facts.values())
        for place, (_, changes, _, path, lines, fixes) in enumerate(sorted(ranking, reverse=True)):
            worst = max(map(Routine._make, survey.facts[path][1]), default=None)
            advice = f"review {worst.name}() first (complexity {worst.complexity})" if worst else "review it"
            past = f"{text.plural(fixes, 'fix', 'fixes')} among {text.plural(changes, 'commit')} in the last year"
            message = f"likely to need a fix ({text.plural(lines, 'line')}; {past}); {advice}"
            pattern = "risky-file: past fixes" if fixes else "risky-file: churn and complexity"
            line, weight = worst.start if worst else 1, 1 - place / len(ranking)
            yield Finding(path, line, "risky-file", message, pattern, digest(path), weight)
            if (left := left - lines) <= 0:
                return
