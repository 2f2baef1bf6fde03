"""Reads an entry's prose: which command it warns of, and what it says to do instead."""

from __future__ import annotations

from memloop.match.commands.shell import Command, main_commands, mentions, parse
from memloop.match.words.tokens import names

WARNED, ADVISED = "warned", "advised"

_LONGEST = 2000

_FILLERS = names("run running use using call calling a an the plain bare raw ever just directly you we to")
_AGAINST = names("not never don't dont avoid stop of than replace before can't cannot no")
_FOR = names("use prefer via without needs need requires require always must should try")
_FOR_IN_A_FIX = names("run rerun re-run using with then first call execute do to by as")
_ADVERBS = names("always will just still often now here silently alone also")
_FAILS = ("fail", "hang", "break", "broke", "crash", "error", "times out", "timed out", "does not", "doesn't")
_LACKS = ("needs", "requires", "must", "cannot", "can't", "is not", "isn't", "only works")
_TROUBLE = (*_FAILS, *_LACKS, "denied", "refuse", "reject", "not found", "wrong", "失败", "报错", "无法")
_CHINESE_AGAINST = names("不要 不能 不再 不用 避免 禁止 而不是 而非 别 勿")
_CHINESE_FAILS = names("失败 报错 出错 超时 卡住")
_SETTING_CUES = names("add adding pass passing use using with set setting export append prefix needs requires")
_DROPPING_CUES = names("drop remove omit without not never no avoid")


class Mention:
    """A command line in a text, with what the words around it make of it."""

    def __init__(self, line: str, span: tuple[int, int], before: str, after: str, in_fix: bool) -> None:
        self.commands = [command for command in main_commands(parse(line)) if command.name[:1].isalnum()]
        self.start, self.end = span
        self.quoted = self.end - self.start > len(line)
        self.before = before
        clause, after = _clause(before), after.lower().lstrip()
        self.role = _role(clause, after, in_fix)
        self.first = after.startswith(("first", "before", "then", ", then", "and then")) or "先" in clause
        self.instead = after.startswith("instead") or clause.rstrip().endswith(("use", "prefer", "改用"))


class Advice:
    """What one entry says about commands."""

    def __init__(self, kind: str, subject: str, what: str, action: str, context: str = "") -> None:
        self.error, action = what[:_LONGEST], action[:_LONGEST]
        own = _own_command(subject, context) if kind == "error" else []
        # A lone word may be just a topic, such as "git" or "build_failure".
        specific = any(len(command.words) > 1 for command in own)
        # An error's text is a program's output, whose suggestions nobody has tried.
        in_what = [] if specific and action else _read(self.error, in_fix=False)
        in_action = _read(action, in_fix=True)
        prose = in_action if kind == "error" and action else in_what + in_action

        self.fixes = _commands(prose, ADVISED)
        self.in_passing = [command for command in _commands(in_action, "") if command.evident]
        self.mentioned = [command for command in _commands(in_what, "") if command.evident]
        self.quoted = [fix for one in prose if one.quoted for fix in one.commands]
        self.firsts = [fix for one in prose for fix in one.commands if one.first or fix.then == "&&"]
        self.insteads = [fix for one in prose if one.instead for fix in one.commands if fix.evident]
        self.failing = own if specific else self._failing(kind, own, _commands(in_what + in_action, WARNED))
        around = _without(action, in_action)
        if kind != "error":
            around = f"{_without(self.error, in_what)}; {around}"
        self.wanted, self.unwanted = _settings(around)

    def _failing(self, kind: str, own: list[Command], warned: list[Command]) -> list[Command]:
        troubled = kind == "error" or any(word in self.error.lower() for word in _TROUBLE)
        in_prose = warned or (self.mentioned[:1] if troubled else [])
        topic = own[0].program if own and own[0].evident else ""
        return [command for command in in_prose if topic in ("", command.program)] or own


def _read(text: str, in_fix: bool) -> list[Mention]:
    found: list[Mention] = []
    for start, end, line in mentions(text)[:12]:
        before = text[found[-1].end if found else 0 : start]
        mention = Mention(line, (start, end), before, text[end : end + 40], in_fix)
        if found and before.strip(" ,") in ("or", "nor", "and", "/", "或"):
            mention.role = found[-1].role
        elif in_fix and not start:
            mention.role = mention.role or ADVISED
        found.append(mention)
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
    if any(cue in before for cue in _CHINESE_AGAINST):
        return WARNED
    if after.startswith(("前", "之前")) or any(cue in after for cue in _CHINESE_FAILS):
        return WARNED
    cues = ("改", "应", "必须", "先", *(("用", "运行", "执行", "→") if in_fix else ()))
    return ADVISED if any(cue in before for cue in cues) else ""


def _own_command(subject: str, context: str) -> list[Command]:
    """The command of an error: a multi-line entry gives it a line, a one-line entry has it as its subject."""
    for mention in _read(context, in_fix=False) if "`" in context else []:
        label = mention.before.rpartition("\n")[2].lower()
        if mention.commands and (not label.strip("-* ") or "command" in label or "命令" in label):
            return mention.commands
    whole = [] if subject.startswith("`") else main_commands(parse(subject[:_LONGEST]))
    if whole and whole[0].evident and not (whole[0].words[0].istitle() and whole[0].words[0].isalpha()):
        return whole
    return [command for mention in _read(subject, in_fix=False) for command in mention.commands] or whole


def _without(text: str, found: list[Mention]) -> str:
    """The prose around the commands."""
    for mention in reversed(found):
        if any(command.program != "export" for command in mention.commands):
            text = f"{text[: mention.start]} … {text[mention.end :]}"
    return text


def _settings(text: str) -> tuple[list[str], list[str]]:
    """The options and variables that prose says to add, and the options that it says to leave out."""
    if "-" not in text and text.islower():
        return [], []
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
