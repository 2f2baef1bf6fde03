"""The vocabulary of multi-line entries: what a heading announces, and what a label stands for."""

import re
from functools import lru_cache

# Role -> labels, in lower case and with spaces written as `_`.
_LABELS = {
    "summary": "summary tl;dr requested_capability capability what_happened what_went_wrong what problem "
    "issue symptom symptoms mistake description insight finding observation request 摘要 概要 概述 总结 "
    "简述 描述 问题 问题描述 现象 症状 错误现象 洞察 发现 需求 请求的功能 問題 要約 요약 문제 증상",
    "error": "error errors error_message error_output error_text exception traceback 错误 错误信息 错误内容 "
    "错误描述 报错 报错信息 錯誤 エラー 오류 에러",
    "fix": "suggested_fix suggested_action suggested_implementation fix fix_applied solution action "
    "workaround correction correct_approach correct_behavior do_differently recommendation 修复 修复方案 "
    "修复方法 解决 解决方案 解决方法 解决办法 建议 建议修复 建议行动 建议操作 建议动作 建议措施 建议实现 "
    "正确做法 修正 修復 解決方案 建議 対処 対策 解決策 해결 해결책 조치",
    "lesson": "prevention lesson lessons lesson_learned lessons_learned learning takeaway rule how_to_apply "
    "next_time 教训 核心教训 关键教训 经验 经验教训 预防 预防措施 规则 应用 实际应用 教訓 교훈 예방",
    "resolution": "resolution outcome 处理 处理结果 解决记录",
    "notes": "notes note 备注 说明",
    "details": "details detail context user_context background cause root_cause why impact use_case 详情 "
    "详细 详细信息 细节 背景 上下文 场景 原因 根因 根本原因 影响 詳細 상세 원인",
    "command": "command command_attempted command/action command/operation_attempted failed_command 命令 コマンド 명령",
    "other": "metadata meta area tags related related_files see_also reproducible pattern_key last_seen "
    "resolved commit commit/pr complexity_estimate acceptance_criteria frequency verification evidence "
    "environment recurrence example examples references 元数据 领域 标签 相关文件 涉及文件 验证 メタデータ",
    "category": "category type 类别 分类 类型",
    "date": "logged date time timestamp when created requested first_seen 时间 日期 记录时间 记录于 時間 "
    "日時 日付 記録日 날짜 일시",
    "severity": "priority severity 优先级 严重程度 严重性 優先級 優先度 우선순위 심각도",
    "status": "status 状态 狀態 状態 ステータス 상태",
    "promoted": "promoted promoted_to",
    "count": "recurrence_count count occurrences 复发次数 重复次数 出现次数 次数",
    "source": "source 来源 來源 출처",
}
_ROLES = {label: role for role, labels in _LABELS.items() for label in labels.split()}
# Keys, and where entries start, depend on the labels above, so new ones go here. An "insight" is what was
# learned: the matter of a lesson that also says what to do, and else what to do.
_FURTHER_LABELS = {
    "summary": "what_failed what_was_wrong what_i_did what_i_did_wrong went_wrong failure bug signal vulnerability "
    "problem_description problem_statement problem_summary situation incident reflection gotcha pitfall trap "
    "problema erro fehler problème 失敗 事象 状況 상황",
    "insight": "learning learned learnt what_i_learned what_we_learned key_insight key_learning pattern 学び",
    "fix": "do_instead what_to_do_instead instead what_to_do how_to_fix the_fix remedy mitigation guidance "
    "solution_implemented working_solution correct_pattern solución solução correção lösung 対応 解決",
    "lesson": "the_rule new_rule prevention_rule preventive_rule rule_going_forward rule_for_next_time going_forward "
    "how_to_avoid how_to_prevent key_takeaway apply regla regra règle regel lección lição ルール 再発防止 規則 규칙",
    "details": "trigger why_it_matters reason",
    "other": "file files",
}
_ALL_ROLES = _ROLES | {label: role for role, labels in _FURTHER_LABELS.items() for label in labels.split()}
_FURTHER = "|".join(" ".join(_FURTHER_LABELS.values()).split()).replace("_", ".")
TEXT_ROLES = ("summary", "error", "fix", "lesson", "insight")

DATE = r"(?<!\d)((?:19|20)\d\d)(?:[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)(?!\d)日?|(\d\d)(\d\d))"
_ID = (
    r"\[ ?([A-Za-z]{1,12}[-_#]?\d[\w.:+-]{0,60}|[A-Z]{2,12}-[\w.:+-]{1,60}) ?\]"
    r"|((?:ERR|ERROR|LRN|LEARN|FEAT|FR|REQ|WISH|CORR)(?:-?\d|-[A-Z])[A-Za-z0-9_-]{0,60}"
    r"|[A-Z]{1,12}-(?:\d{8}|0\d\d)[A-Za-z0-9_-]{0,60})"
)
_FIELD = r"\s{0,8}([-*+] {1,3})?(\*\*|__)?([^:：*`]{1,40}?)(?:\*\*|__)? ?[:：](?(2)(?:\*\*|__)?)(.*)"


class Heading:
    """A Markdown heading, split into the id or date that opens it and the title that follows."""

    def __init__(self, level: int, text: str) -> None:
        self.level = level
        self.text = text
        self.id = self.date = ""
        # An emoji, bold or a list number may come first.
        rest = re.sub(r"^[^\w\[`]{0,8}(?:\d{1,3}[.)、] ?(?!\d))?", "", text)
        if found := re.match(_ID, rest):
            self.id = found[1] or found[2]
        elif found := re.match(rf"\[?{DATE}(?:[T ]\d\d?:\d\d[\d:.+Z-]{{0,20}})?\]?(?: \(\w{{1,8}}\))?", rest):
            self.date = date_in(found[0])
        self.title = rest[found.end() :].lstrip(" \t*:：-–—|·").removesuffix("**") if found else text

    @property
    def placeholder(self) -> bool:
        """Whether it belongs to a template: `[ERR-YYYYMMDD-XXX]`."""
        blank_id = re.search("XXX|NNN", self.id) and not re.search(r"\d", self.id)
        return bool(blank_id) or "YYYY" in self.text[:24]

    @property
    def announces_plans(self) -> bool:
        """Whether it stands over what is yet to be done or learned."""
        return bool(re.match(r"(?i)\W*(?:future|to-?dos?|next steps|planned)(?: \w+){0,2}\W*$", self.text))


def heading(line: str) -> Heading | None:
    """The heading that `line` is, if it is one."""
    return _heading(line) if "#" in line[:5] else None


# Entries repeat their sections and most of their fields, so these are read once.
@lru_cache(maxsize=1024)
def _heading(line: str) -> Heading | None:
    found = re.match(r"\ufeff? {0,3}(#{1,6})(?:[ \t\u3000]|(?=\[[A-Z]{2,12}-))", line)
    return Heading(len(found[1]), line[found.end() :].strip()) if found else None


@lru_cache(maxsize=1024)
def role(label: str, further: bool = False) -> str:
    """What a section's title or a field's label stands for; empty if it is not known."""
    roles = _ALL_ROLES if further else _ROLES
    names = [label, *re.split(r"[(（/]", label)[:2]] if len(label) <= 60 else []
    known = (roles.get("_".join(re.findall(r"[^\W\d_][\w/;]*", name.lower()))) for name in names)
    return next(filter(None, known), "")


def may_have_further(text: str) -> bool:
    """False if no line of `text` starts with one of the further labels."""
    return re.search(rf"(?m)^[\W\d_]{{0,16}}(?:{_FURTHER})[^\w\n]{{0,4}}(?:[:：(（/]|$)", text.lower()) is not None


@lru_cache(maxsize=1024)
def field(line: str, further: bool = False) -> tuple[str, str, bool] | None:
    """Role and value of a `Label: value` line, and whether a bullet or bold marks it as a field."""
    found = re.match(_FIELD, line) if ":" in line or "：" in line else None
    return (role(found[3], further), found[4].strip(), bool(found[1] or found[2])) if found else None


def announces(line: str) -> str:
    """The role, among all labels, of a line that is a heading or a field; empty if it has none."""
    if found := heading(line):
        line = found.text.rstrip(":：") + ":"
    return (field(line, further=True) or ("",))[0]


def date_in(text: str) -> str:
    """The first real date in `text`, as YYYY-MM-DD; empty if there is none."""
    from datetime import date

    for found in re.finditer(DATE, text[:200]):
        try:
            return date(*(int(part) for part in found.groups() if part)).isoformat()
        except ValueError:
            continue
    return ""
