"""Which commands a lesson names, and which it stops: by written patterns, and by those that its words give."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import pairwise

from memloop.match.commands import patterns, programs, shell
from memloop.match.commands.patterns import FROM_ERROR, FROM_FIX, WRITTEN, Pattern, Trap, literal
from memloop.match.commands.shell import (
    Command,
    Difference,
    is_glob,
    is_path,
    job,
    main_commands,
    operands,
    option_names,
    parse,
    parse_all,
    skips_a_check,
)
from memloop.match.incidents.errors import UNQUOTED_WORD, missing_program, words_of
from memloop.text import names

_MAX_PROSE = 4000
_LEAD_INS = names("run running ran rerun re-run use using try via prefer call with then not of never")
_VERBS = names("add pass set drop remove omit append include specify supply give put keep avoid")
# Where a command ends that prose quotes without backticks.
PROSE = names(
    "a an the this that it its is are was were be has have does did and or but not no so then first instead "
    "before after when while if unless because since to in into on at of for from with without as by via "
    "which rather only again here there once always never sure fails failed failing fail needs need requires "
    "must should can cannot will works hangs breaks errors crashes returns exits throws gives says takes "
    "uses runs reports shows keeps against until except over under every times"
)

_LONGEST = 2000
_EXPANDED = r"glob|wildcard|bracket|parenthes|zsh|\*|/[(\[]"
_DROPPING = ("drop", "remove", "omit", "without", "no", "not")
_NOT_THERE = ("no such", "not found", "cannot find", "could not find", "can't open", "did not match", "not exist")
_NO_FOLDER = ("no", "such", "file", "or", "directory", "not", "found", "does", "exist")
_REFUSED = ("unknown", "unrecognized", "unexpected", "invalid", "illegal", "not expected", "not supported", "cannot be")
_NO_SUCH_NAME = (*_NOT_THERE, *_REFUSED, "missing", "no module", "no rule to", "no matching", "is not a", "no_script")


def commands_in(text: str) -> list[Command]:
    """The commands that a piece of an entry names: in backticks, as the whole text, or after "run"."""
    return [command for _, _, line in mentions(text) for command in _parsed(line)]


# A mention is parsed to see if it is a command, and again to be read. Callers only read the result.
_parsed = lru_cache(maxsize=4096)(parse)


def mentions(text: str) -> list[tuple[int, int, str]]:
    """Start, end and text of each stretch of `text` that may be a command line, in order."""
    text = text[:_MAX_PROSE]
    if "`" not in text:
        return _unquoted(text, 0)
    found, end = [], 0
    for quoted in re.finditer(r"```(?:[\w-]*\n)?([^`]+)```|`([^`]+)`", text):
        found += _unquoted(text[end : quoted.start()], end, whole=False)
        found.append((quoted.start(), quoted.end(), (quoted[1] or quoted[2]).strip()))
        end = quoted.end()
    return found + _unquoted(text[end:], end, whole=False)


def _unquoted(text: str, offset: int, whole: bool = True) -> list[tuple[int, int, str]]:
    if not text.strip():
        return []
    words = list(re.finditer(r"""(?:[!#-&(-~]++|"[^"]{0,300}"|(?<!\w)'[^']{0,300}'|["'])+|[^\s!-~]+""", text))
    found, done, before = [], 0, ":"
    for at, word in enumerate(words):
        opens = before in _LEAD_INS or before[-1] in ":;,." or not before.isascii()
        if at >= done and (opens or word[0] in programs.UNMISTAKABLE) and (end := _command_end(words, at)) > at:
            line = text[word.start() : words[end - 1].end()].rstrip(",;:")
            line = line[:-1] if line.endswith(".") and line[-2:-1].isalnum() else line
            all_of_it = whole and at == 0 and end == len(words) and not line[:1].isupper()
            if line and _is_command(line, lenient=all_of_it or before == "run"):
                found.append((offset + word.start(), offset + word.start() + len(line), line))
                done = end
        before = word[0].lower()
    return found


def _command_end(words: list[re.Match[str]], start: int) -> int:
    if words[start][0].lower() in _LEAD_INS:
        return start
    for at in range(start, min(len(words), start + 40)):
        word = words[at][0]
        if word.lower().rstrip(",;:.") in PROSE or word[0] in "(#" or not word[0].isascii() or word == "->":
            return at
        if word[-1] in ",;:" or (word[-1] == "." and word[-2:-1].isalnum()):
            return at + 1
    return min(len(words), start + 40)


def _is_command(line: str, lenient: bool) -> bool:
    word = line.partition(" ")[0]
    if word in programs.UNMISTAKABLE:
        return True
    if word.istitle() and word.isalpha():
        return False  # "Pass --force" and "Make it so" are sentences; `Get-Item -Force` is a command
    for first in _parsed(line)[:1]:
        if word in programs.ENGLISH and not (first.flags or first.assignments or "." in line or "/" in line):
            # "make clean" is a command wherever it stands; "next time" and "kill old servers" are not.
            return (lenient and len(first.words) <= 2) or (word in ("make", "go") and len(first.words) > 1)
        return first.name[:1].isalnum() and first.name not in _VERBS and (lenient or first.evident)
    return False


class Lesson:
    """What an entry says about commands."""

    def __init__(self, kind: str, subject: str, what: str, action: str, context: str = "") -> None:
        self.error, self.action = what[:_LONGEST], action[:_LONGEST]
        self.failing = failing_commands(subject, context, self.error) if kind == "error" else []
        self.is_report = bool(context)
        self.fixes: list[Command] = []
        self.prose = self.action  # the fix without its commands
        for number, (start, end, line) in enumerate(reversed(mentions(self.action)[:12])):
            quoted = self.action[start] == "`"
            named = [one for one in main_commands(parse(line)) if self._is_command(one, quoted)]
            if named:
                self.prose = f"{self.prose[:start]} … {self.prose[end:]}"
            self.fixes[:0] = [fix for fix in named if not self._only_quotes(fix, last=not number)]

    def place(self) -> str:
        """The directory in which the fix says to run the command; empty if it names none."""
        places = re.findall(r"\bcd ([\w./-]+)|\bfrom `?([\w.-]+/[\w./-]*)|\bfrom the (?:\w+ )?(root)\b", self.action)
        moved, named, root = places[-1] if places else ("", "", "")
        place = "." if root else (moved or named).removeprefix("./").rstrip("./")
        if place.startswith(("..", "/")) or place == "back" or place in PROSE:
            return ""
        return "" if any(command.directory == place for command in self.failing) else place

    def _is_command(self, mention: Command, quoted: bool) -> bool:
        """False for "offline use --cached", "`--cached`" and `export A=1`, which speak of settings."""
        if not mention.name[:1].isalnum() or mention.words[0][0] == "-" or mention.program == "export":
            return False
        familiar = mention.program in programs.KNOWN or any(mention.program == one.program for one in self.failing)
        return quoted or familiar or bool(mention.launchers) or "/" in mention.words[0]

    def _only_quotes(self, mention: Command, last: bool) -> bool:
        """Whether the fix names the failing command, or its start, only to speak of it."""
        for failing in self.failing:
            if mention.directory in ("", failing.directory) and mention.typed == failing.typed[: len(mention.typed)]:
                return not last or len(mention.typed) in (1, len(failing.typed))
        return False


def failing_commands(subject: str, context: str = "", error: str = "") -> list[Command]:
    """The command of an error: a multi-line entry gives it a line, a one-line entry has it as its subject.

    Of a line of several, they are those that `error` blames, or else all that do its work.
    """
    labelled = re.search(
        r"(?im)^[-*\s]{0,8}(?:[^`\n]{0,30}(?:command|命令)[^`\n]{0,30})?`([^`\n]+)`", context[:_LONGEST]
    )
    quoted = re.search("`([^`]+)`", subject) if subject.startswith("`") or subject[:1].isupper() else None
    found = labelled or quoted
    line = found[1] if found else subject[:_LONGEST]
    every = parse_all(line)
    blamed = [command for command in every if _is_blamed(command, error)]
    commands = (blamed or main_commands([one for one in every if not one.only_prepares]))[-8:] or main_commands(every)[
        :1
    ]
    return [command for command in commands if not (command.words[0].istitle() and command.words[0].isalpha())]


def _is_blamed(command: Command, error: str) -> bool:
    """Whether the error is this program's own, says that it is missing, or is about the folder that it moves to."""
    if command.program in programs.CHANGE_DIRECTORY:
        rest = [word for word in re.split(r"[\s:]+", error.lower().strip(" .")) if word not in _NO_FOLDER]
        return command.name in rest or (bool(error) and set(rest) <= {word.lower() for word in command.arguments})
    speaks = command.program not in programs.SHELLS and error.startswith(f"{command.name}: ")
    return speaks or missing_program(command, error) in words_of(error)


def traps_in(lesson: Lesson, written: list[str], *, grave: bool) -> list[Trap]:
    """All that stops a command. A `grave` lesson stops its own command even if nothing shows what was at fault."""
    traps = [_written(text, lesson) for text in written[: patterns.MOST_PATTERNS]]
    traps += [trap for command in lesson.failing for trap in _from_error(command, lesson)]
    if not traps:
        # Where a report quotes no command, its title stands there, or a name that it mentions.
        ran = [one for one in lesson.failing if one.evident or len(one.words) > 1 or not lesson.is_report]
        traps = [trap for command in ran for trap in _from_fix(command, lesson)]
    if not traps and grave:
        traps = [_whole(command) for command in lesson.failing[-1:] if command.evident and len(command.words) > 1]
    unique = {(trap.pattern, trap.check): trap for trap in reversed(traps)}
    return [trap for trap in reversed(unique.values()) if 0 < len(trap.pattern.strip()) <= patterns.LONGEST]


def _written(text: str, lesson: Lesson) -> Trap:
    """A written pattern, with what its lesson shows of its meaning: that quotes cure it, or that a word is a job.

    One that spells out quotes or a variable says for itself which words it means.
    """
    pattern, told = Pattern(text), f"{lesson.error} {lesson.action}".lower()
    own = [command for command in lesson.failing if pattern.matches_words(command)]
    says_to_quote = re.search(r"\b(?:un)?quot(?:e|es|ed|ing)\b", told) and (own or re.search(_EXPANDED, told))
    about_quoting = (says_to_quote or re.search(UNQUOTED_WORD, told)) and not set(text) & set("'\"`$")
    if about_quoting and all(pattern.matches_words(command, unquoted=True) for command in own):
        return Trap(text, WRITTEN, check=patterns.UNQUOTED)
    jobs = [job(one) for one in own if one.program not in programs.KNOWN and pattern.wanted[:1] == [[job(one)]]]
    return Trap(text, WRITTEN, job=jobs[0] if jobs else "")


def _from_error(command: Command, lesson: Lesson) -> list[Trap]:
    """The traps for the faults that an error names outright."""
    error = lesson.error.lower()
    if missing := missing_program(command, lesson.error):
        return [Trap(literal(missing) + ("" if "PATH" in command.assignments else " !PATH=*"), FROM_ERROR)]
    if "no matches found" in error:
        return [Trap("* *[*?([]*", FROM_ERROR, check=patterns.UNMATCHED), *_own_glob(command, lesson.error)]
    if re.search(UNQUOTED_WORD, error) and any("(" in word and is_glob(word) for word in command.typed):
        return [Trap("* (*)/*|*/(*)*", FROM_ERROR, check=patterns.UNQUOTED)]
    if any(word[:2] == "==" and f"{word[1:]} not found" in error for word in command.typed):  # zsh expands `=name`
        return [_trap(command, FROM_ERROR, "==*")]
    if "ignored by" in error and (command.program, command.subcommand) == ("git", "add"):
        return _ignored_paths(command, lesson)
    if _says(error, _REFUSED) and any(word.startswith(('"-', "'-")) for word in command.typed):
        return [_trap(command, FROM_ERROR, "[\"']-*", "!--|-e")]
    if _says(error, _REFUSED) and (options := _refused_options(command, lesson.error)):
        return [_trap(command, FROM_ERROR, literal(options[0]), general=_precedes_job(options[0], command))]
    if _says(error, _NOT_THERE) and _was_elsewhere(command, lesson):
        return [Trap("*", FROM_ERROR, check=patterns.MISPLACED)]
    return []


def _own_glob(command: Command, error: str) -> list[Trap]:
    """The same program with the same glob is suspect even where the disk cannot tell."""
    globs = sorted(filter(is_glob, command.typed[command.starts[-1] + 1 :]), key=lambda word: word not in error)
    program = literal(command.typed[command.starts[-1]])
    return [Trap(f"{program} {literal(word)}", FROM_ERROR, check=patterns.STILL_UNMATCHED) for word in globs[:1]]


def _ignored_paths(command: Command, lesson: Lesson) -> list[Trap]:
    paths = [word.rstrip("/") for word in words_of(f"{lesson.error} {lesson.prose}")]
    named = [path for path in paths if any(f"/{path}/" in f"/{given}/" for given in command.arguments)]
    named = [path for path in named if not path.isalpha() or path in lesson.error.rpartition(":")[2]]
    if not named and len(command.arguments) == 1:
        named = command.arguments
    traps = [Trap(f"git add *{literal(path)}* !-f|--force", FROM_ERROR, job="add") for path in named[:1]]
    return [*traps, Trap("git add !-f|--force", FROM_ERROR, job="add", check=patterns.IGNORED)]


def _refused_options(command: Command, error: str) -> list[str]:
    """The options of `command` that the error names, as `--stat`, `option -- A` or `'Subject'`."""
    named = words_of(error) + [f"-{name}" for name in re.findall(r"""(?:option -- |['"‘])['"‘]?(\w+)""", error)]
    given = [flag.partition("=")[0] for flag in command.flags] + option_names(command)
    return [option for option in given if option in named]


def _was_elsewhere(command: Command, lesson: Lesson) -> bool:
    """Whether a relative path was not found because the shell was in another directory than the agent thought."""
    if re.search(r"(?<![\w.-])([\w.-]+)/\1/", lesson.error):
        return True
    named = [word for word in command.arguments if word in words_of(lesson.error) and not word.startswith(("/", "~"))]
    if command.directory and any(word.startswith(command.directory.rstrip("/") + "/") for word in named):
        return True
    return bool(named) and not {"cd", "root", "cwd", "absolute"}.isdisjoint(words_of(lesson.action))


def _is_said_to_be_missing(word: str, error: str) -> bool:
    """Whether an error is that this very path is not there, and not that something in the file is."""
    path, phrase = re.escape(word), "|".join(_NOT_THERE)
    said = rf"(?i){path}\W+(?:does )?(?:{phrase})|(?:{phrase})(?: file| or| directory| module)*\W+{path}"
    return is_path(word) and bool(re.search(said, error))


def _from_fix(command: Command, lesson: Lesson) -> list[Trap]:
    """The trap for the part of `command` that the error names or the fix changes. It stops `command`, and no fix."""
    fixes = [fix for fix in lesson.fixes if fix.evident or fix.program == command.program or len(fix.words) > 1]
    relaunched = any(fix.program == command.program and Difference(command, fix).relaunched for fix in fixes)
    refused = _refused_name(command, lesson.error, relaunched) or _swapped(command, lesson.error, fixes)
    own = [*option_names(command), *command.assignments]
    if refused and (added := [name for name in _settings_in(lesson.prose)[0] if name not in own]):
        refused.pattern += " !" + "|".join(map(_setting, dict.fromkeys(added)))
    found = [refused, _varied(command, lesson, fixes), _replaced(command, fixes)]
    stays = not fixes or any(fix.program == command.program for fix in fixes)
    if stays and not command.only_prepares and (place := literal(lesson.place())):
        elsewhere = "!@." if place == "." else f"!@{place}|{place}/*|*/{place} !*{place}|*{place}/*"
        placed = found[0] or found[1] or _trap(command, FROM_FIX)
        placed.pattern += f" {elsewhere}"
        found = [placed]
    for trap in filter(None, found):
        pattern = Pattern(trap.pattern)
        if pattern.matches_words(command) and not any(pattern.matches(fix, lesson.place() or ".") for fix in fixes):
            if any(trap.names(word) and _is_said_to_be_missing(word, lesson.error) for word in command.arguments):
                trap.check = patterns.MISSING
            return [trap]
    return []


def _refused_name(command: Command, error: str, as_launched: bool) -> Trap | None:
    """A script, subcommand, module, variable, field or file that the error objects to."""
    quoted = re.findall(r"""(?<!\w)['"`‘]([^'"`’]{1,200})['"`’]""", error)
    last = words_of(error)[-1:]
    if command.only_prepares and (variables := [name for name in command.assignments if name in last]):
        return Trap(f"{variables[0]}=*", FROM_FIX)
    if not _says(error.lower(), _NO_SUCH_NAME) and not set(quoted) & set(command.subcommand.split()):
        return None
    named = quoted or [*last, *re.findall(r"(?<=: )(\S+):", error)]
    first = next((start for start in command.starts if "=" not in command.typed[start]), 0)
    for at, word in enumerate(command.typed[first + 1 :], first + 1):
        bare = word.strip("'\"")
        if bare in named and not bare.startswith("-"):
            if at <= command.starts[-1] or bare in command.subcommand.split() or bare == job(command):
                return Trap(
                    " ".join(literal(one) for one in command.typed[first : at + 1] if one != "run"),
                    FROM_FIX,
                    job(command),
                )
            return _trap(command, FROM_FIX, literal(word), as_launched=as_launched)
    for name in quoted:
        if len(name) > 3 and " " not in name and any(name in word for word in operands(command)):
            return _trap(command, FROM_FIX, f"*{literal(name)}|*{literal(name)}[!A-Za-z]*", as_launched=as_launched)
    return None


def _swapped(command: Command, error: str, fixes: list[Command]) -> Trap | None:
    """The value of a variable, or the one argument, that the same job has otherwise in the fix."""
    for fix in (fix for fix in fixes if shell.same_job(command, fix) and len(fix.words) > 1):
        for name, value in command.assignments.items():
            if fix.assignments.get(name, value) != value and f"{name}={value}" in command.typed[: command.starts[-1]]:
                return Trap(" ".join(map(literal, [f"{name}={value}", *command.words[:2]])), FROM_FIX, job(command))
        gone = [word for word in operands(command) if word not in fix.words]
        if "" in gone or ("" in fix.words and "" not in command.words):  # GNU's and BSD's `sed -i`
            return _trap(command, FROM_FIX, *option_names(command), "''|\"\"" if "" in gone else "!''|\"\"")
        if len(gone) == 1 and operands(fix) and gone[0] in words_of(error) and gone[0] in command.typed:
            return _trap(command, FROM_FIX, literal(gone[0]))
    return None


def _varied(command: Command, lesson: Lesson, fixes: list[Command]) -> Trap | None:
    """The command as long as it has what the fix takes away, and lacks what it adds."""
    own = [*option_names(command), *command.assignments]
    wanted, unwanted = _settings_in(lesson.prose)
    added, removed = [name for name in wanted if name not in own], [name for name in unwanted if name in own]
    relaunched = False
    supplied: list[str] = []  # the first operand of a fix, where the command had none
    for fix in fixes:
        if fix.program == command.program and (job(fix) == job(command) or len(fix.words) == 1):
            difference = Difference(command, fix)
            added += difference.added
            supplied += [] if operands(command) else operands(fix)[:1]
            # "Use `CI=1 npm test`" leaves the rest of the line unsaid, and takes nothing away.
            if len(operands(fix)) >= len(operands(command)) and len(fix.words) > 1:
                removed += difference.removed
            relaunched = relaunched or difference.relaunched
    if relaunched and not added:
        known = command.program in programs.WITH_SUBCOMMANDS
        return _trap(command, FROM_FIX, "!PATH=*", as_launched=True, general=not known)
    if not (added or removed):
        return None
    as_argument = [word.partition("=")[0] for word in command.words[1:]]  # `make A=1`
    words = [_setting(name) for name in dict.fromkeys(removed or own) if name.startswith("-") or name in as_argument]
    words += _operands_at_fault(command, [] if skips_a_check(own, command) else added, bool(removed))
    if added:
        words.append("!" + "|".join([*map(_setting, dict.fromkeys(added)), *map(literal, supplied)]))
    return _trap(command, FROM_FIX, *words)


def _settings_in(prose: str) -> tuple[list[str], list[str]]:
    """The options and variables that a fix speaks of: those to add, and those to leave out."""
    wanted: list[str] = []
    unwanted: list[str] = []
    for before, word in pairwise(["", *words_of(prose, settings=True)]):
        if re.match(r"--?[A-Za-z][\w-]*(?:=|$)|[A-Z][A-Z0-9_]+=", word):
            (unwanted if before.lower() in _DROPPING else wanted).append(word.partition("=")[0])
    return wanted, unwanted


def _operands_at_fault(command: Command, added: list[str], by_type: bool) -> list[str]:
    """`cat` and `curl` fail for what they are given, and a safety check that refused one thing may pass another."""
    given = operands(command)[:1]
    inline = command.program in programs.INTERPRETERS and not command.subcommand
    if skips_a_check(added, command):
        return [f"*{literal(word[:80])}*" for word in given]
    if not (given and (inline or command.program in programs.EVERYDAY | programs.COMPILERS)):
        return []
    if "://" in given[0]:
        return [f"*://{literal(given[0].split('/')[2])}*"]
    if by_type and is_path(given[0]):
        return [f"*.{literal(given[0].rpartition('.')[2])}"]
    if inline or len(given[0]) > 80:
        return [f"*{literal(given[0][:80])}*"]
    return [f"*{literal(given[0])}|*{literal(given[0])}[/\"']"]


def _replaced(command: Command, fixes: list[Command]) -> Trap | None:
    """The command as a whole, when the fix has a rival program do its job, or the same line without its first word."""
    for fix in fixes:
        if command.typed[1 : 1 + len(fix.typed)] == fix.typed and len(fix.typed) > 1:
            return Trap(f"{literal(command.typed[0])} {literal(fix.typed[0])}", FROM_FIX)
        if programs.are_rivals(command.program, fix.program) and (len(fix.words) == 1 or _same_purpose(command, fix)):
            # With no subcommand, only its options tell its job. `npm install -g pnpm` fetches the fix.
            options = [] if command.subcommand else option_names(command)
            return _trap(command, FROM_FIX, *map(literal, options), f"!{fix.program}", as_launched=True)
        if fix.program == command.program and _is_renamed(job(command), job(fix)):
            return _trap(command, FROM_FIX)
    return None


def _is_renamed(old: str, new: str) -> bool:
    """Whether one job's name is a longer form of the other's, as `test:unit` is of `test`."""
    return bool(old and new) and old != new and (old.startswith(new) or new.startswith(old))


def _same_purpose(command: Command, fix: Command) -> bool:
    jobs = {one.subcommand.rpartition(" ")[2] for one in (command, fix)}
    return len(jobs) == 1 or jobs <= {"install", "add", "sync", "ci"} or command.words[-1] == fix.words[-1]


def _whole(command: Command) -> Trap:
    words = [*map(literal, option_names(command))]
    if not command.subcommand or command.program in programs.INTERPRETERS:
        words += [literal(word) for word in operands(command)[:1] if word in command.typed]
    return _trap(command, FROM_FIX, *words)


def _trap(command: Command, origin: str, *words: str, general: bool = False, as_launched: bool = False) -> Trap:
    """A trap for the program of `command`, for its job unless `general`, and for `words`."""
    name = "" if general else job(command)
    if command.program in programs.INTERPRETERS and name:
        typed = [word.replace("\\", "/").rpartition("/")[2] for word in command.typed[command.starts[-1] + 1 :]]
        parts = [next((word for word in typed if part in word.lower()), part) for part in name.split()]
        job_words = [f"*{literal(parts[0])}", *map(literal, parts[1:])]
    else:
        job_words = ["|".join(map(literal, programs.spellings(command.program, word))) for word in name.split()]
    return Trap(" ".join([_program(command, as_launched), *job_words, *words]), origin, job=name)


def _program(command: Command, as_launched: bool) -> str:
    """The start of a pattern: the program just as it was started, or however it is."""
    runners = [name for name in command.launchers if name not in programs.WRAPPERS and not name.endswith(" -c")]
    typed = literal(command.typed[command.starts[-1]])
    if as_launched:
        first, *rest = [*runners[0].split(), typed] if runners else [typed]
        return " ".join([_with_and_without_3(first), *rest])
    if command.program in ("python", "pip"):
        return f"{command.program}*|*/{command.program}*"
    if command.program in programs.ON_PATH:
        return literal(command.name)
    name = literal(command.words[0].replace("\\", "/").rpartition("/")[2])
    return f"{name}|*/{name}" if "\\" not in typed else f"*{name}"


def _with_and_without_3(name: str) -> str:
    bare = name.removesuffix("3")
    return f"{bare}|{bare}3" if bare in ("python", "pip") else name


def _precedes_job(option: str, command: Command) -> bool:
    return bool(command.subcommand) and command.words[1].startswith(option)


def _setting(name: str) -> str:
    if name in ("-f", "--force"):
        return "--force|-f"
    return literal(name) if name.startswith("-") else f"{name}=*"


def _says(error: str, phrases: tuple[str, ...]) -> bool:
    return any(phrase in error for phrase in phrases)
