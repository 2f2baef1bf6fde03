"""Reads an entry's prose: which command it warns of, and what it says to do instead."""

from __future__ import annotations

from memloop.match.programs import names
from memloop.match.shell import Command, main_commands, mentions, parse

WARNED, ADVISED = "warned", "advised"

_FILLERS = names("run running use using call calling a an the plain bare raw ever just directly you we to")
_AGAINST = names("not never don't dont avoid stop of than replace before can't cannot no")
_FOR = names("use prefer via without needs need requires require always must should try")
_FOR_IN_A_FIX = names("run rerun re-run using with then first call execute do to by as")
_ADVERBS = names("always will just still often now here silently alone also")
_FAILS = ("fail", "hang", "break", "broke", "crash", "error", "times out", "timed out", "does not", "doesn't")
_LACKS = ("needs", "requires", "must", "cannot", "can't", "is not", "isn't", "only works")
_TROUBLE = (
    *_FAILS,
    *_LACKS,
    "denied",
    "refuse",
    "reject",
    "not found",
    "wrong",
    "失败",
    "报错",
    "错误",
    "无法",
)
_SETTING_CUES = names(
    "add adding pass passing use using with set setting export append prefix needs requires"
)
_DROPPING_CUES = names("drop remove omit without not never no avoid")


class Mention:
    """A command line in a text, with what the words around it make of it."""

    def __init__(self, line: str, before: str, after: str, in_fix: bool) -> None:
        self.commands = [command for command in main_commands(parse(line)) if command.name[:1].isalnum()]
        self.before = before
        clause, after = _clause(before), after.lower().lstrip()
        self.role = _role(clause, after, in_fix)
        self.first = after.startswith(("first", "before", "then", ", then", "and then")) or "先" in clause
        self.instead = after.startswith("instead") or clause.rstrip().endswith(("use", "prefer", "改用"))


class Advice:
    """What one entry says about commands."""

    def __init__(self, kind: str, subject: str, what: str, action: str, context: str = "") -> None:
        self.error = what[:2000]
        in_what, in_action = _read(self.error, in_fix=False), _read(action[:2000], in_fix=True)
        # An error's own text is a program's output, whose suggestions nobody has tried.
        prose = in_action if kind == "error" and action else in_what + in_action
        self.fixes = _commands(prose, ADVISED)
        self.firsts = [
            fix for mention in prose for fix in mention.commands if mention.first or fix.then == "&&"
        ]
        self.insteads = [
            fix for mention in prose if mention.instead for fix in mention.commands if fix.evident
        ]
        self.in_passing = [command for command in _commands(in_action, "") if command.evident]
        self.mentioned = [command for command in _commands(in_what, "") if command.evident]
        warned = _commands(in_what + in_action, WARNED)
        if kind == "error":
            self.failing = _failing(subject, context, warned or self.mentioned[:1])
        else:
            troubled = any(word in self.error.lower() for word in _TROUBLE)
            self.failing = warned or (self.mentioned[:1] if troubled else [])
        self.wanted, self.unwanted = _settings(action if kind == "error" else f"{self.error}; {action}")


def _read(text: str, in_fix: bool) -> list[Mention]:
    found: list[Mention] = []
    done = 0
    for start, end, line in mentions(text)[:12]:
        mention = Mention(line, text[done:start], text[end : end + 40], in_fix)
        if found and mention.before.strip(" ,") in ("or", "nor", "and", "/", "或"):
            mention.role = found[-1].role
        elif in_fix and not start:
            mention.role = mention.role or ADVISED
        found.append(mention)
        done = end
    return found


def _commands(found: list[Mention], role: str) -> list[Command]:
    return [command for mention in found if mention.role == role for command in mention.commands]


def _clause(before: str) -> str:
    before = before[-60:].lower().replace("’", "'")
    return before[max(before.rfind(mark) for mark in (". ", ";", ",", "(", "\n", "。", "；", "，")) + 1 :]


def _role(clause: str, after: str, in_fix: bool) -> str:
    if not clause.isascii() or not after[:1].isascii():
        return _chinese_role(clause[-8:], after[:6], in_fix)
    words = clause.split()
    telling = next((word for word in reversed(words) if word not in _FILLERS), "")
    verb = " ".join(word for word in after.split() if word not in _ADVERBS)
    if telling in _AGAINST and (telling != "of" or "instead of" in clause):
        return WARNED
    if verb.startswith(_FAILS + _LACKS):
        return WARNED
    if _FOR & {telling, *words[-1:]} or words == ["run"] or verb.startswith(("instead", "first", "before")):
        return ADVISED
    return ADVISED if in_fix and words and (words[-1] in _FOR_IN_A_FIX or words[-1][-1] in ":>→") else ""


def _chinese_role(before: str, after: str, in_fix: bool) -> str:
    if any(
        cue in before
        for cue in ("不要", "不能", "不再", "不用", "避免", "禁止", "而不是", "而非", "别", "勿")
    ):
        return WARNED
    if after.startswith(("前", "之前")) or any(
        cue in after for cue in ("失败", "报错", "出错", "超时", "卡住")
    ):
        return WARNED
    cues = ("改", "应", "必须", "先", *(("用", "运行", "执行", "→") if in_fix else ()))
    return ADVISED if any(cue in before for cue in cues) else ""


def _failing(subject: str, context: str, in_prose: list[Command]) -> list[Command]:
    """The command of an error: a multi-line entry gives it a line, a one-line entry has it as its subject."""
    for mention in _read(context, in_fix=False) if "`" in context else []:
        label = mention.before.rpartition("\n")[2].lower()
        if mention.commands and (not label.strip("-* ") or "command" in label or "命令" in label):
            return mention.commands
    whole = parse(subject[:2000]) if "`" not in subject and not subject.partition(" ")[0].istitle() else []
    named = [command for mention in _read(subject, in_fix=False) for command in mention.commands]
    commands = main_commands(whole) if whole and (whole[0].evident or not named) else named
    if not commands or (len(commands) == 1 and len(commands[0].words) == 1):
        # A lone word may be just a topic, such as "git" or "build_failure".
        topic = commands[0].program if commands and commands[0].evident else ""
        return [command for command in in_prose if topic in ("", command.program)] or commands
    return commands


def _settings(text: str) -> tuple[list[str], list[str]]:
    """The options and variables that prose says to add, and the options that it says to leave out."""
    text = text[:2000]
    for start, end, line in reversed(mentions(text)):
        if not line.startswith("-") and any(command.program != "export" for command in parse(line)):
            text = f"{text[:start]} … {text[end:]}"
    words = [word.strip("`'\"(),;:.。，；") for word in text.replace("`", " ").split()]
    wanted, unwanted = [], []
    for at, word in enumerate(words):
        cues = {cue.lower() for cue in words[max(0, at - 3) : at]}
        asked = at == 0 or bool(cues & _SETTING_CUES) or words[at - 1].endswith(("加", "加上", "用", "设置"))
        name = word.partition("=")[0]
        if word.startswith("-") and word.lstrip("-")[:1].isalpha():
            if cues & _DROPPING_CUES or words[at - 1].endswith(("去掉", "删除", "移除")):
                unwanted.append(word)
            elif asked:
                wanted.append(word)
        elif asked and name.isupper() and name.isidentifier() and "in" not in words[at + 1 : at + 2]:
            wanted += [word] if "=" in word else [f"{name}="] if cues & {"set", "export"} else []
    return wanted, unwanted
