"""What secrets look like. `redact` applies these rules.

Each pattern starts at a literal, and then matches or gives up within a bounded distance, which keeps the
work linear. The group `secret` or `bare` is the part to take out; a judge has the last word on each match.
"""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Judge = Callable[[re.Match[str]], bool]

# The start of a word, which may also follow a written-out `\n`, a percent escape or a terminal escape.
WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\d\[][A-Za-z]))"

# Kind, its prefixes, and what follows them.
TOKENS = (
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"\w{20,}"),
    ("GitLab token", "glpat- glptt- gldt- glrt- glcbt- gloas-", r"[\w-]{20,}(?:\.\w+)*"),
    ("AWS access key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}\b"),
    ("Alibaba or Tencent access key", "LTAI AKID", r"[A-Za-z0-9]{12,}"),
    ("Google key", "AIza GOCSPX- 1//0", r"[\w-]{24,}"),
    ("Google access token", "ya29.", r"[\w.-]{20,}"),
    ("Slack token", "xoxa- xoxb- xoxc- xoxd- xoxe- xoxp- xoxr- xoxs- xapp-", r"[\w%-]{10,}"),
    ("Stripe key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", r"[A-Za-z0-9+/]{16,}"),
    ("model provider key", "sk- gsk_ xai- pplx- nvapi- tvly- pcsk_ lsv2_", r"[\w-]{20,}"),
    ("model hub token", "hf_ r8_", r"[A-Za-z0-9]{30,}"),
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
PRIVATE_KEY = (
    r"(?P<secret>-----? ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-----?"
    r"(?:(?:[^-]|-(?!---)){0,20000}+-----? ?END [A-Z0-9 ]{1,50}-----?"
    r"|(?:(?:\s|\\[rn]){1,40}+(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info): \S+))++))"
)

_QUOTED = r"""(?P<quote>\\?["'`])(?P<secret>(?:(?!(?P=quote))(?:\\.|[^\n])){1,4000}+)(?P=quote)"""
# An unquoted value runs to a space, a quote, CJK text, or a separator that the next `name=` follows.
_BARE = r"""(?P<bare>(?:(?!["'`\\&;,])(?-i:[!-\u04ff])|[&;,](?![\w ]{1,40}=)(?=\w))++)"""
_VALUE = rf"""(?:{_QUOTED}|(?:\\?["'])?{_BARE})"""
_ARGUMENTS = r"(?:[^\n|;&]{0,200}? )??"

_PASSWORD = r"(?<!etc/)pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd|pw)|密码|口令"
_SECRET = r"secret(?:[_-]?key(?:_base)?)?|token|credentials?|(?:api|access|private)[_ -]?key|密钥|令牌"
_MAYBE_SECRET = r"key(?:-data)?|auth|sig|signature|session_?id|[_-]pat"
# `DB_PASSWORD_PROD` is a password; `DB_PASSWORD_FILE` and `TOKEN_URL` only speak of one.
_SUFFIX = r"(?-i:(?P<suffix>(?:_(?!FILE|PATH|DIR|UR[LI]|NAME|ID|TYPE|ENV|HEADER)[A-Z0-9]{1,12}){1,2})?)"
_COLOUR = r"(?:\x1b\[[0-9;]{0,20}m){0,3}"
_STAND_IN = (
    r"\[REDACTED|\$[{(]|\$(?:env:)?(?:[A-Z_][A-Z0-9_]*|[a-z_]+)\W*$|%\w+%|%s$|%\(|<[^>]*(?:>|$)|\{|\W+$|"
    r".*(?:\.\.\.|…|\*\*\*)\W*$|~/|\.\.?/|/[a-z]+(?:/|$)|/Users/|[A-Za-z]:[\\/]|"
    r"(?i:your[_ -]|(?:x{3,}|true|false|null|none|nil|undefined|yes|no|on|off|str|string|bytes|required|"
    r"optional|missing|empty|invalid|incorrect|wrong|expired|unset|redacted|include|omit|same-origin|read|"
    r"write|inherit)\W*$)"
)
_EXPRESSION = r"[A-Za-z_][a-zA-Z_.]*[(\[]|(?:self|this|args|os|env|process|config|settings|req|request)\.\w"
_WORD = r"[A-Za-z]?[a-z]{0,15}\d{0,2}|[A-Z]{1,12}|\d{1,8}[a-z]?"


def secret_group(match: re.Match[str]) -> str:
    return "secret" if match["secret"] is not None else "bare"


def _value(match: re.Match[str]) -> str:
    """As much of the matched value as it takes to judge it."""
    return match[secret_group(match)][:200]


def always(match: re.Match[str]) -> bool:
    return True


def is_token(match: re.Match[str]) -> bool:
    """Tells `sk-` and a key from `sk-learn-compatible-estimators` or `npm_config_registry_url`."""
    return not all(re.fullmatch(_WORD, word) for word in re.split(r"[_.-]", match["body"][:200]))


def _is_literal(match: re.Match[str]) -> bool:
    """Whether the value is spelt out, rather than a variable, a path or a stand-in."""
    return not re.match(_STAND_IN, _value(match))


def _looks_random(value: str, length: int) -> bool:
    """Whether a word mixes digits or case as names and prose do not."""
    if len(value) < length or " " in value:
        return False
    changes = len(re.findall(r"[a-z](?=[A-Z])|[A-Za-z]\W?(?=[0-9])|[0-9](?=[A-Za-z])", value))
    return changes >= (1 if re.search(r"\d", value) else len(value) / 5) or value.isdigit()


def _is_credential(match: re.Match[str]) -> bool:
    return _is_literal(match) and _looks_random(_value(match), 6)


def _is_no_prose(match: re.Match[str]) -> bool:
    """In "pass --token to the CLI" and "Authorization: Bearer header", what follows is prose."""
    prose = r"-.*|[A-Z_]+|(?:[a-z]{1,5}|option|header|argument|parameter|instead|because|without)\W*"
    return _is_literal(match) and not (match.groupdict().get("quote") is None and re.fullmatch(prose, _value(match)))


def _is_assigned_secret(match: re.Match[str]) -> bool:
    """The surer the name and the syntax, the less the value must look like a secret."""
    value, tight = _value(match), match["sign"] == "="
    if not _is_literal(match) or _is_code(match):
        return False
    if match["suffix"]:
        return match["name"].isupper() and _looks_random(value, 8) and not value.isdigit()
    if match["maybe"]:
        return _is_key(match)
    if match["password"]:
        return _is_password(match)
    if tight and (match["name"].isupper() or _name_before(match).startswith("-")):
        return not (value.isdigit() and len(value) < 8)
    unspaced = " " not in value and len(value) >= (12 if tight or match["quote"] else 20)
    return unspaced or _looks_random(value, 8)


def _is_code(match: re.Match[str]) -> bool:
    """Whether the value is an expression or a variable, as in `connect(password=db_password)`."""
    value = _value(match)
    if match["quote"]:
        return False
    in_code = value.endswith(")") or _after(match) == "," or match["sign"].startswith(" ")
    variable = re.fullmatch(r"(?i)(?:[a-z]+[_.][a-z_.]+|[a-z]*(?:password|token|secret|key))\)*", value)
    return bool(re.match(_EXPRESSION, value) or (in_code and variable))


def _is_password(match: re.Match[str]) -> bool:
    value = _value(match)
    if match["name"].lower() in ("pass", "pwd", "pw") and not _name_before(match):
        # Test runners print `PASS: TestLogin2` and `pass=12`.
        return bool(match["quote"] or "=" in match["sign"]) and len(value) > 3 and not value.isdigit()
    return bool(match["quote"]) or "=" in match["sign"] or _after(match) in "\r\n" or _looks_random(value, 6)


def _is_key(match: re.Match[str]) -> bool:
    """`key` also names cache keys and ids, which are made of words or are hashes."""
    value = _value(match)
    variable = match["name"] == "KEY" and match["sign"] == "="
    if not _looks_random(value, 16 if variable else 20):
        return False
    if re.fullmatch(r"[0-9a-f-]+", value):
        return match["name"] != "key" and (match["name"].isupper() or "-" not in value)
    return bool(re.search(r"[A-Za-z0-9+/%]{16}", value)) and value not in (value.lower(), value.upper())


def _name_before(match: re.Match[str]) -> str:
    """The front of the name whose end was matched: `--db-` of `--db-password`."""
    before = match.string[max(0, match.start() - 40) : match.start()]
    return re.split(r"[^\w-]", before)[-1]


def _after(match: re.Match[str]) -> str:
    return match.string[match.end() : match.end() + 1]


# Kind, lower-case cues, pattern, judge.
PLACES: tuple[tuple[str, tuple[str, ...], str, Judge], ...] = (
    (
        "private key",
        ("private-lines:",),
        r"Private-Lines: \d{1,3}\s{1,2}(?P<secret>[A-Za-z0-9+/=]{16,}(?:\r?\n[A-Za-z0-9+/=]++(?![-:]))*)",
        always,
    ),
    (
        "JSON web token",
        ("eyj",),
        r"(?P<secret>eyJ[\w-]{8,}+(?:\.\.?[\w-]++){0,4})",
        lambda match: match[0].count(".") >= 2,
    ),
    (
        "password in a URL",
        ("://",),
        r"""://[^\s/:"'`]{0,100}+:(?!\d{1,5}[/?])"""
        r"""(?P<secret>[^\s/"'`]{1,2000}|[^\s@:"'`]{1,200}+)@(?=[\w\[$<{/])""",
        _is_literal,
    ),
    ("token in a URL", ("://",), r"://(?P<secret>[\w-]{20,200}+)(?::[\w-]{0,20})?@", _is_credential),
    (
        "webhook",
        ("hooks.slack.com/", "/api/webhooks/", "/bot/v2/hook/", "/webhookb2/"),
        r"(?:hooks\.slack\.com/[a-z]{1,12}|/api/webhooks/\d{8,24}|/bot/v2/hook|/webhookb2)"
        r"/(?P<secret>[\w/@-]{16,})",
        always,
    ),
    ("Telegram token", (":aa",), r"(?<=\d{8}):(?P<secret>AA[\w-]{30,})", always),
    (
        "authorization header",
        ("authorization",),
        r"""(?i)authorization\\?["']?\]? {0,3}[:=] {0,3}\\?["']?"""
        r"(?:(?P<scheme>bearer|basic|token|bot|apikey|negotiate|ntlm) {1,3})?+(?P<secret>[\w.~+/=:-]{4,})",
        lambda match: _is_no_prose(match) if match["scheme"] else _is_credential(match),
    ),
    ("bearer token", ("bearer ",), r"(?i)bearer {1,3}(?P<secret>[\w.~+/=-]{12,})", _is_credential),
    (
        "cookie",
        ("cookie",),
        r"""(?i)cookie\\?["']?[: ] {0,3}\\?["']?[\w.-]{1,80}+="""
        r"""(?P<secret>[^\s;"'`\\]+(?:; ?[\w.-]{1,80}+=[^\s;"'`\\]*)*)""",
        _is_literal,
    ),
    (
        "password argument",
        ("mysql", "mariadb"),
        rf"(?<![\w-])(?:mysql|mariadb)[\w-]{{0,10}} {_ARGUMENTS}-p{_VALUE}",
        lambda match: _is_literal(match) and not re.fullmatch(r"\d+:\d+", _value(match)),
    ),
    (
        "password argument",
        ("sshpass", " login ", "mongo", "sqlcmd", "redis-cli"),
        r"(?<![\w-])(?:sshpass(?= -p)|(?:docker|podman|az|oc|registry) login|mongo(?:sh|dump|restore)|sqlcmd"
        rf"|(?P<redis>redis-cli)) {_ARGUMENTS}-(?(redis)a|[pP]) ?{_VALUE}",
        _is_literal,
    ),
    (
        "password argument",
        ("curl",),
        r"\bcurl(?:\.exe)? (?:[^|;]{0,300}? )??(?:-[a-zA-Z]{0,4}u ?|--(?:proxy-)?user[ =])"
        r"""["']?[^\s:]{1,100}+:(?P<secret>[^\s"'`]+)""",
        _is_literal,
    ),
    (
        "password argument",
        ("-pass", "-token", "-secret", "-key", "-apikey"),
        r"(?<![\w-])--(?!no-|ask-)(?:[a-z]{1,20}-){0,3}"
        rf"(?:pass(?:word|wd|phrase)?|token|secret|(?:api|access|secret)-?key) {_VALUE}",
        _is_no_prose,
    ),
    (
        "password argument",
        ("pass:", "storepass ", "keypass ", "authtoken ", "env "),
        r"(?:-pass(?:in|out)? pass:|-(?:store|key)pass |_authToken |\bENV \w{0,40}(?:TOKEN|PASSWORD|SECRET|API_KEY) )"
        + _VALUE,
        _is_no_prose,
    ),
    (
        "password argument",
        ("--password-stdin",),
        rf"\becho (?:-n )?{_VALUE} ?\|[^|;\n]{{0,200}}--password-stdin",
        _is_literal,
    ),
    ("password in a URL", ("@tcp(",), r"(?<=\w):(?P<secret>[^\s:]{1,200}?)@tcp\(", _is_literal),
    (
        "password in SQL",
        ("identified ", "password '"),
        r"(?:(?i:identified (?:with \w{1,40} )?by|(?:with|encrypted|login) password)|PASSWORD)"
        rf" (?='){_QUOTED}",
        _is_literal,
    ),
    (
        "secret in XML",
        ("password>", "secret>", "token>", "key>"),
        r"(?i)<[\w:-]{0,30}(?:password|secret|token|api_?key)>(?P<secret>[^<\n]{1,4000}+)</",
        _is_literal,
    ),
    (
        "assigned secret",
        ("pass", "pw", "secret", "token", "credential", "key", "auth", "sig", "session", "_pat", "密", "令"),
        rf"(?i)(?P<name>(?P<password>{_PASSWORD})|{_SECRET}|(?P<maybe>{_MAYBE_SECRET})){_SUFFIX}"
        r"""(?:\\?["']\]?|\*\*)?(?P<sign>[ \t]{0,8}(?::=|=>|[:=：])(?![=:])[ \t]{0,8})""" + _COLOUR + _VALUE,
        _is_assigned_secret,
    ),
    (
        "secret in prose",
        ("password ", "token ", "secret ", "key ", "密码", "密钥"),
        r"(?i)(?:(?:password|token|secret|api key) (?:is|was) |password |api key:? |access_key |密[码钥][是为] ?)"
        + _VALUE,
        _is_credential,
    ),
)
