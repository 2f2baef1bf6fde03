"""Takes secrets and the home directory out of text before it is stored.

A secret is known by its shape (a vendor's prefix) or by its place (after `password=`, inside a URL).
Randomness alone is no sign: commit hashes and UUIDs must survive.

Hooks import this, so a pattern is compiled only once the text holds one of its cues. Each pattern starts
at a literal and then either matches or gives up within a bounded distance, which keeps the work linear.
"""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Judge = Callable[[re.Match[str]], bool]

MARK = "[REDACTED]"

# The start of a word, which may also follow a written-out `\n`, a percent escape or a colour code.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\dm))"

# Kind, its prefixes, and what follows them.
_TOKENS = (
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"\w{20,}"),
    ("GitLab token", "glpat- glptt- gldt- glrt- glcbt- gloas-", r"[\w-]{20,}(?:\.\w+)*"),
    ("AWS access key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}\b"),
    ("Alibaba or Tencent access key", "LTAI AKID", r"[A-Za-z0-9]{12,}"),
    ("Google key", "AIza GOCSPX- 1//0", r"[\w-]{24,}"),
    ("Google access token", "ya29.", r"[\w.-]{20,}"),
    ("Slack token", "xoxa- xoxb- xoxc- xoxd- xoxe- xoxp- xoxr- xoxs- xapp-", r"[\w%-]{10,}"),
    ("Stripe key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", r"[A-Za-z0-9+/]{16,}"),
    ("model provider key", "sk- gsk_ xai- pplx- r8_ nvapi- tvly- pcsk_ lsv2_", r"[\w-]{20,}"),
    ("Hugging Face token", "hf_", r"[A-Za-z0-9]{30,}"),
    ("package registry token", "npm_ rubygems_ dckr_pat_ pypi-AgE AKCp", r"[\w-]{24,}"),
    ("SendGrid key", "SG.", r"[\w-]{16,32}\.[\w-]{16,}"),
    ("Mailgun key", "key-", r"[0-9a-f]{32}(?![\w-])"),
    ("Twilio key", "SK", r"[0-9a-f]{32}\b"),
    ("Databricks token", "dapi", r"[0-9a-f]{32}\b"),
    ("Shopify token", "shpat_ shpca_ shppa_ shpss_", r"[0-9a-fA-F]{32,}"),
    ("Square token", "sq0atp- sq0csp-", r"[\w-]{22,}"),
    ("DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", r"[0-9a-f]{40,}"),
    ("Vault token", "hvs. hvb. hvr.", r"[\w-]{24,}"),
    ("Doppler token", "dp.pt. dp.st. dp.sa.", r"[\w.-]{30,}"),
    ("Grafana token", "glsa_ glc_", r"[\w+/=]{30,}"),
    ("Sentry token", "sntrys_ sntryu_", r"[\w+/=]{30,}"),
    ("Atlassian token", "ATATT3 ATCTT3 ATBB", r"[\w=-]{24,}"),
    ("Notion token", "ntn_ secret_", r"[A-Za-z0-9]{40,}"),
    ("hosting token", "sbp_ sb_secret_ nfp_ pscale_tkn_ pscale_pw_ tskey- fo1_ pul-", r"[\w-]{24,}"),
    ("service token", "lin_api_ figd_ PMAK- NRAK- sqp_ squ_ xkeysib- ops_eyJ", r"[\w-]{24,}"),
    ("age key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{40,}"),
)

# A whole block, or as much of one as was pasted.
_PRIVATE_KEY = (
    r"(?P<secret>-----? ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-----?"
    r"(?:(?:[^-]|-(?!---)){0,20000}+-----? ?END [A-Z0-9 ]{1,50}-----?"
    r"|(?:(?:\s|\\[rn]){1,40}+(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info): \S+))++))"
)

_QUOTED = r"""(?P<quote>\\?["'`])(?P<secret>(?:(?!(?P=quote))(?:\\.|[^\n])){1,4000}+)(?P=quote)"""
_BARE = (
    r"""(?P<bare>(?:[^\s"'`\\&;,\x00-\x1f\u3000-\u9fff\uff00-\uffef]|[&;,\\](?![\w-]{1,40}=|n)(?=\w))++)"""
)
_VALUE = rf"""(?:{_QUOTED}|(?:\\?["'])?{_BARE})"""
_PASSWORD = r"pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd|pw)|密码|口令"
_SECRET = (
    r"secret(?:[_-]?key(?:[_-]?base)?)?|token|credentials?|(?:api|access|private|account)[_ -]?key|密钥|令牌"
)
_MAYBE_SECRET = r"key(?:-data)?|auth|sig|signature|session_?id|[_-]pat"
_NOT_A_VALUE = (
    r"(?i)\[REDACTED|\$[{(]|\$(?:env:)?(?-i:[A-Z_][A-Z0-9_]*|[a-z_]+)\W*$|%\w+%|%s$|%\(|<[^>]*(?:>|$)|\{|"
    r"\W+$|x{3,}\W*$|.*(?:\.\.\.|…|\*\*\*)\W*$|your[_ -]|~/|\.\.?/|(?-i:/[a-z]+/|/Users/)|[a-z]:[\\/]|"
    r"(?:true|false|null|none|nil|undefined|yes|no|on|off|str|string|bytes|required|optional|missing|empty|"
    r"invalid|incorrect|wrong|expired|unset|redacted|include|omit|same-origin|read|write|inherit)\W*$"
)
_CODE = r"[A-Za-z_][\w.]*[(\[]|(?:[a-z_]+\.)+[A-Za-z_]+\W*$|(?i:[a-z_]*(?:password|token|secret|key)\W*$)"


def _value(match: re.Match[str]) -> str:
    return match[_group(match)]


def _group(match: re.Match[str]) -> str:
    return "secret" if match["secret"] is not None else "bare"


def _is_literal(match: re.Match[str]) -> bool:
    """Whether the value is spelt out, rather than a variable, a path or a stand-in."""
    return not re.match(_NOT_A_VALUE, _value(match)[:200])


def _looks_random(value: str, length: int) -> bool:
    """Whether a word mixes digits or case as names and prose do not."""
    if len(value) < length or " " in value:
        return False
    value = value[:200]
    changes = len(re.findall(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])", value))
    return changes >= (1 if re.search(r"\d", value) else len(value) / 5) or value.isdigit()


def _is_token(match: re.Match[str]) -> bool:
    """Tells `sk-` and a key from `sk-learn-compatible-estimators` or `npm_config_registry_url`."""
    words = re.split(r"[_.-]", match["body"][:200])
    return any(len(word) >= 16 or _looks_random(word, 7) for word in words)


def _is_credential(match: re.Match[str]) -> bool:
    return _is_literal(match) and _looks_random(_value(match), 6)


def _is_assigned_secret(match: re.Match[str]) -> bool:
    """The surer the name and the syntax, the less the value must look like a secret."""
    value, name = _value(match), match["name"]
    if not _is_literal(match):
        return False
    if match["maybe"]:
        return _looks_random(value, 20) and _is_unbroken_key(match)
    setting = match["sign"] == "=" and (name.isupper() or _word_before(match).startswith("-"))
    if setting and not re.match(r"[A-Za-z_][\w.]*[(\[]", value[:200]):
        return True
    if not match["quote"] and re.match(_CODE, value[:200]):
        return False
    if not match["password"]:
        return _looks_random(value, 8) or (len(value) >= 20 and value.isalnum())
    ends_line = match.string[match.end() : match.end() + 1] in ("", "\r", "\n") and len(name) > 4
    return bool(match["quote"]) or match["sign"] == "=" or ends_line or _looks_random(value, 6)


def _is_unbroken_key(match: re.Match[str]) -> bool:
    """`key` also names cache keys and ids, which are made of words or are hashes."""
    value = _value(match)
    if re.fullmatch(r"[0-9a-f-]+", value):
        return match["name"].lower() != "key" or _word_before(match).isupper()
    return bool(re.search(r"[A-Za-z0-9+/%]{16}", value)) and value not in (value.lower(), value.upper())


def _word_before(match: re.Match[str]) -> str:
    """The front of the name whose end was matched: `--db-` of `--db-password`."""
    before = match.string[max(0, match.start() - 40) : match.start()]
    return before[len(before.rstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-")) :]


def _is_flag_value(match: re.Match[str]) -> bool:
    """In "pass --token to the CLI", `to` is prose."""
    prose = not match["quote"] and re.fullmatch(
        r"-.*|[a-z]{1,6}\W*|[A-Z_]+|argument|parameter|instead", _value(match)
    )
    return _is_literal(match) and not prose


def _always(match: re.Match[str]) -> bool:
    return True


# Kind, lower-case cues, pattern, and the judge of a match. The group `secret` or `bare` is what goes.
_PLACES: tuple[tuple[str, tuple[str, ...], str, Judge], ...] = (
    (
        "private key",
        ("private-lines:",),
        r"Private-Lines: \d{1,3}\s{1,2}(?P<secret>[A-Za-z0-9+/=]{16,}(?:\r?\n[A-Za-z0-9+/=]++(?![-:]))*)",
        _always,
    ),
    (
        "JSON web token",
        ("eyj",),
        r"(?P<secret>eyJ[\w-]{8,}+(?:\.[\w-]*+){0,4})",
        lambda match: match[0].count(".") >= 2,
    ),
    (
        "password in a URL",
        ("://",),
        r"""://[^\s/:"'`]{0,100}+:(?!\d{1,5}[/?])(?P<secret>[^\s/"'`]{1,200}|[^\s@:"'`]{1,200}+)@(?=[\w\[$<{/])""",
        _is_literal,
    ),
    ("token in a URL", ("://",), r"://(?P<secret>[\w-]{20,200}+):?@", _is_credential),
    (
        "webhook",
        ("hooks.slack.com/", "/api/webhooks/", "/bot/v2/hook/", "/webhookb2/"),
        r"(?:hooks\.slack\.com/[a-z]{1,12}|/api/webhooks/\d{8,24}|/bot/v2/hook|/webhookb2)/(?P<secret>[\w/@-]{16,})",
        _always,
    ),
    ("Telegram token", (":aa",), r"(?<=\d{8}):(?P<secret>AA[\w-]{30,})", _always),
    (
        "authorization header",
        ("authorization",),
        r"""(?i)authorization\\?["']?\]? {0,3}[:=] {0,3}\\?["']?"""
        r"(?:(?P<scheme>bearer|basic|token|bot|apikey|negotiate|ntlm) {1,3})?+(?P<secret>[\w.~+/=:-]{4,})",
        lambda match: _is_credential(match) or bool(match["scheme"] and _is_credential_word(match)),
    ),
    ("bearer token", ("bearer ",), r"(?i)bearer {1,3}(?P<secret>[\w.~+/=-]{12,})", _is_credential),
    (
        "cookie",
        ("cookie",),
        r"""(?i)cookie\\?["']?: {0,3}\\?["']?[\w.-]{1,80}+=(?P<secret>[^\s;"'`\\]+(?:; ?[\w.-]{1,80}+=[^\s;"'`\\]*)*)""",
        _is_literal,
    ),
    (
        "password argument",
        ("mysql", "mariadb"),
        rf"\b(?:mysql|mariadb)[\w-]{{0,10}} (?:[^\n|;&]{{0,200}}? )?-p{_VALUE}",
        _is_literal,
    ),
    (
        "password argument",
        ("sshpass", " login ", "mongo", "sqlcmd", "redis-cli"),
        r"\b(?:sshpass(?= -p)|(?:docker|podman|az|oc|registry) login|mongo(?:sh|dump|restore)|sqlcmd|(?P<redis>redis-cli))"
        rf" (?:[^\n|;&]{{0,200}}? )??-(?(redis)a|[pP]) ?{_VALUE}",
        _is_literal,
    ),
    (
        "password argument",
        ("curl",),
        r"""\bcurl(?:\.exe)? (?:[^|;]{0,300}? )??(?:-[a-zA-Z]{0,4}u ?|--(?:proxy-)?user[ =])["']?[^\s:]{1,100}+:"""
        r"""(?P<secret>[^\s"'`]+)""",
        _is_literal,
    ),
    (
        "password argument",
        ("-pass", "-token", "-secret", "-key", "-apikey"),
        rf"(?<![\w-])--(?:[a-z]{{1,20}}-){{0,3}}(?:pass(?:word|wd|phrase)?|token|secret|(?:api|access|secret)-?key) {_VALUE}",
        _is_flag_value,
    ),
    (
        "password in SQL",
        ("identified ", "password '"),
        rf"(?:(?i:identified (?:with \w{{1,40}} )?by|(?:with|encrypted|login) password)|PASSWORD) (?='){_QUOTED}",
        _is_literal,
    ),
    (
        "secret in XML",
        ("</",),
        r"(?i)<[\w:-]{0,30}(?:password|secret|token|api_?key)>(?P<secret>[^<\n]{1,4000}+)</",
        _is_literal,
    ),
    (
        "assigned secret",
        ("pass", "pw", "secret", "token", "credential", "key", "auth", "sig", "session", "_pat", "密", "令"),
        rf"(?i)(?P<name>(?P<password>{_PASSWORD})|{_SECRET}|(?P<maybe>{_MAYBE_SECRET}))"
        rf"""(?:\\?["']\]?|\*\*)?(?P<sign>[ \t]{{0,8}}(?::=|=>|[:=：])(?![=:])[ \t]{{0,8}}){_VALUE}""",
        _is_assigned_secret,
    ),
    (
        "secret in prose",
        ("password ", "token ", "secret ", "key ", "密码", "密钥"),
        rf"(?i)(?:(?:password|token|secret|api key|access_key) (?:is |was )|password |access_key |密[码钥][是为] ?){_VALUE}",
        _is_credential,
    ),
)


def _is_credential_word(match: re.Match[str]) -> bool:
    """After "Authorization: Bearer", only a stand-in or a word of prose is no credential."""
    return _is_literal(match) and not re.fullmatch(r"[A-Z_]+|[a-z]{1,7}\W*", _value(match))


def redact(text: str) -> str:
    """`text` with each secret replaced by a mark, and the home directory by `~`."""
    return _shorten_home(_without_secrets(text)[0])


def secrets_in(text: str) -> list[str]:
    """The kinds of secret that `redact` would take out."""
    return list(dict.fromkeys(_without_secrets(text)[1]))


def _without_secrets(text: str) -> tuple[str, list[str]]:
    kinds = []
    for kind, pattern, judge in _rules_for(text):
        if (cleaned := _apply(pattern, judge, text)) != text:
            kinds.append(kind)
            text = cleaned
    return text, kinds


def _rules_for(text: str) -> list[tuple[str, str, Judge]]:
    """The rules whose cues are in `text`: keys and tokens, which have the better names, then places."""
    lowered = text.lower()
    rules: list[tuple[str, str, Judge]] = []
    if "private key" in lowered:
        rules.append(("private key", _PRIVATE_KEY, _always))
    for kind, prefixes, body in _TOKENS:
        if present := [re.escape(prefix) for prefix in prefixes.split() if prefix in text]:
            rules.append((kind, f"{_START}(?P<secret>(?:{'|'.join(present)})(?P<body>{body}))", _is_token))
    for kind, cues, pattern, judge in _PLACES:
        if any(cue in lowered for cue in cues):
            rules.append((kind, pattern, judge))
    return rules


def _apply(pattern: str, judge: Judge, text: str) -> str:
    pieces, done = [], 0
    for match in re.finditer(pattern, text, re.ASCII):
        start, end = match.span(_group(match))
        if start >= done and judge(match):
            pieces += [text[done:start], MARK]
            done = end
    return "".join(pieces) + text[done:]


def _shorten_home(text: str) -> str:
    home = os.path.expanduser("~").rstrip("/\\")
    parts = home.replace("\\", "/").split("/")
    if len(parts) < 2 or parts[-1] not in text:
        return text
    # Windows paths come with either slash, and with doubled backslashes inside JSON.
    spelling = r"(?:/|\\{1,2})".join(map(re.escape, parts)) if "\\" in home else re.escape(home)
    return re.sub(rf"(?<![\w.~-]){spelling}(?![\w-]|\.\w)", "~", text, flags=re.ASCII)
