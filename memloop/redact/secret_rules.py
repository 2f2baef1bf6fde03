"""What secrets look like. `redact` applies these rules.

Each pattern starts at a literal, and then matches or gives up within a bounded distance, which keeps the
work linear. The group `secret` or `bare` is the part to take out; a judge has the last word on each match.
A rule gives its judge by name, so that `judges` is imported only once something matches.
"""

from __future__ import annotations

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
# An unquoted value runs to a space, CJK text, a closing quote, a written-out `\n`, or a separator that ends it.
_BARE = (
    r"""(?P<bare>(?:(?!["'`\\&;,]|</\w+>)(?-i:[!-\u04ff])|(?<![(\[=])["'](?=\w)|\\(?![nrt"'\s])"""
    r"""|[&;,](?![\w.-]{1,40}=|(?<=;)\w{1,20} \w{1,20}=|&?\s|["'`]|\\[nrt"]|$))++)"""
)
VALUE = rf"""(?!f["'])(?:[br]?{_QUOTED}|(?:\\?["'])?{_BARE})"""

_PASSWORD = r"(?<!etc/)pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd|pw)|密码|口令"
_SECRET = r"secret(?:[_-]?key(?:_base)?)?|token|credentials?|(?:api|access|private)[_ -]?key|密钥|令牌"
_MAYBE_SECRET = r"key(?:-data)?|auth|sig|signature|session_?id|[_-]pat"
# `DB_PASSWORD_PROD` is a password; `DB_PASSWORD_FILE` and `TOKEN_URL` only speak of one.
_SUFFIX = r"(?-i:(?P<suffix>(?:_(?!FILE|PATH|DIR|UR[LI]|NAME|ID|TYPE|ENV|HEADER)[A-Z0-9]{1,12}){1,2})?)"
_COLOUR = r"(?:\x1b\[[0-9;]{0,20}m){0,3}"
_NAME = rf"(?P<name>(?P<password>{_PASSWORD})|{_SECRET}|(?P<maybe>{_MAYBE_SECRET})){_SUFFIX}"
NAME_CUES = ("pass", "pw", "secret", "token", "credential", "key", "auth", "sig", "session", "_pat", "密", "令")
# Those words are everywhere. So the cues of this kind are how a `_NAME` ends, and are looked for before signs alone.
ASSIGNED = "assigned secret"
_NAME_ENDS = (
    "password ", "passwd ", "passphrase ", "pass ", "pwd ", "pw ", "secret ", "token ", "credential ", "credentials ",
    "key ", "key-data ", "auth ", "sig ", "signature ", "session", " pat ", "-pat ", "密", "令",
)  # fmt: skip

# "Password" in other languages, in lower case; a stem if it is inflected. A pattern gets only those that its text has.
_ASCII_LABELS = (
    "passwort", "kennwort", "mot de passe", "mot_de_passe", "contrasena", "senha", "palavra-passe", "parola",
    "wachtwoord", "passord", "adgangskode", "salasana", "haslo", "heslo", "sifre", "kata sandi", "nenosiri",
)  # fmt: skip
LABELS = (
    *_ASCII_LABELS, "contraseña", "lösenord", "hasło", "jelszó", "parolă", "şifre", "mật khẩu", "парол", "лозинк",
    "κωδικός πρόσβασης", "パスワード", "비밀번호", "패스워드", "密碼", "รหัสผ่าน", "पासवर्ड", "পাসওয়ার্ড", "סיסמה",
    "كلمة المرور", "كلمة السر", "رمز عبور", "پاس ورڈ",
)  # fmt: skip
# What follows a label: an ending or a particle, a sign or "is", and the value.
AFTER_A_LABEL = (
    rf"""{_SUFFIX}[^\x00-\x7f]{{0,4}}+(?:[\\"'\]*]{{0,3}}(?P<sign> {{0,3}}(?::=|=>|[:=：])(?![=:])))?+[ \t]{{0,8}}+"""
    r"(?:(?:ist?|lautet|est?|[eä]r|on|to|je|adalah|ni|là|[éè–—]|это|は|คือ|هي|هو|היא):? )?"
    rf"(?<!\w){VALUE}"
)


def labels_in(lowered: str) -> str:
    """A pattern for those `LABELS` that a lower-case text has. Empty if it has none."""
    found = "|".join(filter(lowered.__contains__, _ASCII_LABELS if lowered.isascii() else LABELS))
    return found and f"(?iu:{found})(?<![dr]esenha)"  # Portuguese for "draws" and "review"


# A name and its value in two fields, in either order: JSON, YAML, XML, or `--name … --value …`.
_VALUE_FIELD = r"""(?:--|<|\\?["'])?(?:parameter)?value\\?["']?(?: {0,8}[:=>] {0,8}| )"""
_NEXT_FIELD = r"""\\?["']?(?:</\w{1,8}>)?(?:[\s,]|\\n){0,40}+"""
_OTHER_FIELD = r"""(?:--type |"?(?!name|key)\w{1,20}+"?: ?)(?:"[^"\n]{0,100}+"|\w{1,20}+)"""
PAIR_CUES = ('value"', "value'", "value\\", "value:", "value=", "value =", "value>", "--value ")
PAIRS = (
    rf"""(?i){_NAME}{_NEXT_FIELD}(?:{_OTHER_FIELD}{_NEXT_FIELD}){{0,2}}?{_VALUE_FIELD}{VALUE}""",
    rf"""(?i)(?:\{{|- )\s{{0,40}}+{_VALUE_FIELD}(?:{_QUOTED}|(?P<bare>\S{{1,100}}?)(?=,?\s))"""
    rf"""(?={_NEXT_FIELD}["']?(?:name|key)\\?["']?: ?\\?["']?[\w./-]{{0,60}}?{_NAME}\b)""",
)

_STORES_A_SECRET = (
    r"(?:(?:user-)?secrets? (?:set|put|create|versions add)|create secret|(?:create|update)-secret"
    r"|put-secret-value|kv put)"
)
_STORE_CUES = ("secret set", "secret put", "secret create", "secrets ", "create secret", "-secret", "kv put")
# What shows that a command takes a secret on its standard input.
_READS_A_SECRET = (
    r"(?:(?:/usr/bin/)?sudo(?: -[ugp] \S{1,40}| -\w{1,8}){0,4} (?:-[a-zA-Z]{0,3}S[a-z]{0,2}|--stdin)"
    rf"|-{{1,2}}(?:pass\w{{0,6}}|token)[ -](?:stdin|fd)|--with-(?:token|api-key)|{_STORES_A_SECRET}|vercel env add"
    r"|(?<!grep )(?:(?:ch|smb|ht|vnc)?passwd|kinit|su|cryptsetup))(?![\w-])"
)

# `user/password@host`. The host goes too: nothing tells it from the end of a password.
_ORACLE_LOGIN = rf"""(?:\\?["'])?[\w#]{{1,40}}/(?!\$[A-Za-z_]{{1,40}}@){VALUE}"""

# The rest of a shell command, in which `COMMANDS` looks for arguments.
ARGUMENTS = r"""(?P<arguments> (?:\\\r?\n|'[^'\n]*+'|"[^"\n]*+"|[^\n|;&`]|(?<! )[|;&](?![\s&|]))*+)"""

# Lower-case cues, a command, what stands before a secret among its arguments, and the judge.
COMMANDS: tuple[tuple[tuple[str, ...], str, str, str], ...] = (
    (("mysql", "mariadb", "7z "), r"(?:mysql|mariadb)[\w-]{0,10}|7z", r" -p(?!\d+:\d)", "is_literal"),
    (
        (" login ", "mongo", "sqlcmd", "bcp ", "twine ", " publish ", "mosquitto_", "ipmitool ", "cqlsh ", "-shell "),
        r"(?:docker|podman|buildah|skopeo|oras|az|oc|cf|registry) login|twine|(?:poetry|uv) publish"
        r"|mongo(?:sh|dump|restore|import|export)?|sqlcmd|bcp|cqlsh|cypher-shell|mosquitto_[ps]ub|ipmitool",
        r" -[pP] ?(?!\d{2,5}(?!\S))",  # Some take the other letter for a port.
        "is_argument",
    ),
    (("nuget ",), "nuget push", " -k ", "is_credential"),
    (("smbclient ",), "smbclient", r""" -U ["']?[\w\\/.]{1,40}%""", "is_literal"),
    (("<<<",), _READS_A_SECRET, "<<< ?", "is_literal"),
    (("vault login ",), "vault login", "(?<=login) ", "is_credential"),
    (("redis-cli",), "redis-cli", " -a ", "is_literal"),
    (("ldap", "-password "), r"ldap[a-z]{3,6}|add-(?:generic|internet)-password", " -w ", "is_argument"),
    (("zip -", "ssh-keygen"), r"(?:un)?zip|ssh-keygen", " -[NP] ", "is_argument"),
    (
        (*_STORE_CUES, "securestring"),
        rf"{_STORES_A_SECRET}|put-parameter(?=.{{0,300}}SecureString)",
        " (?:(?:--body|--value|--secret-string)[ =]|-b ?)",
        "is_argument",
    ),
    (
        (*_STORE_CUES, "config set"),
        rf"{_STORES_A_SECRET}|config set(?=.{{0,200}} --secret)",
        # `NAME=value`, or `set NAME value`.
        r"""(?:(?: |--from-literal=)["']?\w[\w.-]{0,80}+=|(?<=set)(?: --secret)? [^\s=-][^\s=]{0,80}+ (?!-|[<>] ))""",
        "is_credential",
    ),
)

NEAR_CUES = (*NAME_CUES, "cred", "login", "bearer", " pat", " -p")
_IN_A_WORD = r"[\w!@#$%^&*+/?~-]"
# It may hang on a `-p`, and has more than small letters.
LONG_WORD = (
    rf"(?:(?<= -[pP])|(?<!{_IN_A_WORD})(?!-[pP]))(?![a-z_/-]*+(?!{_IN_A_WORD}))(?P<secret>{_IN_A_WORD}{{10,}}+=*)"
)

# Kind, lower-case cues, pattern, judge.
PLACES: tuple[tuple[str, tuple[str, ...], str, str], ...] = (
    (
        "private key",
        ("private-lines:",),
        r"Private-Lines: \d{1,3}\s{1,2}(?P<secret>[A-Za-z0-9+/=]{16,}(?:\r?\n[A-Za-z0-9+/=]++(?![-:]))*)",
        "always",
    ),
    (
        "JSON web token",
        ("eyj",),
        r"(?P<secret>eyJ[\w-]{8,}+(?:\.\.?[\w-]++){0,4})",
        "has_three_parts",
    ),
    (
        "password in a URL",
        ("@",),
        # The password runs to the last `@` before a query, another URL, or a host with its path.
        r"""://(?!git@|[A-Za-z]:/)[^\s/:"'`\[]{0,100}+:(?!(?:\d{2,5}|port|PORT)[/?])(?P<secret>"""
        r"""(?:(?!://|\?[a-z_]{3,20}=|@[\w.-]{1,100}(?:\.[a-z]{2,12}|[.:]\d{1,5})[/?,])[^\s"`]){1,2000})"""
        r"@(?=[\w\[$<{/])",
        "is_literal",
    ),
    ("token in a URL", ("@",), r"://(?P<secret>[\w-]{20,200}+)(?::[\w-]{0,20})?@", "is_credential"),
    (
        "webhook",
        ("hooks.slack.com/", "/api/webhooks/", "/bot/v2/hook/", "/webhookb2/"),
        r"(?:hooks\.slack\.com/[a-z]{1,12}|/api/webhooks/\d{8,24}|/bot/v2/hook|/webhookb2)"
        r"/(?P<secret>[\w/@-]{16,})",
        "always",
    ),
    ("Telegram token", (":aa",), r"(?<=\d{8}):(?P<secret>AA[\w-]{30,})", "always"),
    (
        "authorization header",
        ("authorization",),
        r"""(?i)authorization\\?["']?\]? {0,3}[:=] {0,3}\\?["']?"""
        r"(?:(?P<scheme>bearer|basic|token|bot|apikey|negotiate|ntlm) {1,3})?+(?P<secret>[\w.~+/=:-]{4,})",
        "is_authorization",
    ),
    (
        "cookie",
        ("cookie",),
        r"""(?i)cookie\\?["']?[: ] {0,3}\\?["']?[\w.-]{1,80}+="""
        r"""(?P<secret>[^\s;"'`\\]+(?:; ?[\w.-]{1,80}+=[^\s;"'`\\]*)*)""",
        "is_literal",
    ),
    (
        "password argument",
        ("curl",),
        r"\bcurl(?:\.exe)? (?:[^|;]{0,300}? )??(?:-[a-zA-Z]{0,4}u ?|--(?:proxy-)?user[ =])"
        r"""["']?[^\s:]{1,100}+:(?P<secret>[^\s"'`]+)""",
        "is_literal",
    ),
    (
        "password argument",
        ("-pass", "-pw ", "-token", "-secret", "-key", "-apikey"),
        r"(?<![\w-])(?:--(?!no-|ask-|with-)(?:[a-z]{1,20}-){0,3}|-(?=[Pp]))"
        r"(?P<name>[Pp]assword|pass(?:wd|phrase)|(?<=[\w-]-)pass|pw|token|secret|(?:api|access|secret)-?key) " + VALUE,
        "is_flag_value",
    ),
    (
        "password argument",
        ("pass:", "storepass ", "keypass ", "sshpass ", "authtoken ", "env ", "securestring ", "htpasswd "),
        r"(?:-pass(?:in|out)? pass:|-(?:store|key)pass |sshpass -p ?|_authToken |ConvertTo-SecureString (?:-String )?"
        r"|\bENV \w{0,40}(?:TOKEN|PASSWORD|SECRET|API_KEY) |htpasswd -\w{0,3}b\w{0,3} (?:\S{1,200} ){1,2})" + VALUE,
        "is_argument",
    ),
    (
        "piped password",
        (*_STORE_CUES, "sudo -", "stdin", "-fd ", "--with-", "env add", "passwd", "kinit", "su ", "cryptsetup"),
        r"""\b(?:echo(?: -[ne]{1,2})?+|yes|printf(?: ["']?%s(?:\\n)?["']?)?+) """
        rf"""(?:{_QUOTED}|(?P<bare>[^\s|]{{1,200}}+))"""
        rf"""(?= {{0,8}}\\?\|(?:[^|;&\n]{{0,200}}?[ "'])??{_READS_A_SECRET})""",
        "is_literal",
    ),
    (
        "password argument",
        ("sqlplus", "expdp", "impdp"),
        rf"\b(?:sqlplus|expdp|impdp)(?:\.exe)?(?: -\w{{1,10}}){{0,4}} {_ORACLE_LOGIN}",
        "is_credential",
    ),
    (
        "password argument",
        ("userid=", "jdbc:oracle:"),
        rf"(?i: userid=|jdbc:oracle:\w{{3,4}}:){_ORACLE_LOGIN}",
        "is_literal",
    ),
    ("password in a URL", ("@tcp(",), r"(?<=\w):(?P<secret>[^\s:]{1,200}?)@tcp\(", "is_literal"),
    (
        "password in SQL",
        ("identified ", "password '"),
        r"(?:(?i:identified (?:with \w{1,40} )?by|(?:with|encrypted|login) password)|PASSWORD)"
        rf" (?='){_QUOTED}",
        "is_literal",
    ),
    (
        "secret in XML",
        ("password>", "secret>", "token>", "key>"),
        r"(?i)<[\w:-]{0,30}(?:password|secret|token|api_?key)>(?P<secret>[^<\n]{1,4000}+)</",
        "is_literal",
    ),
    (
        ASSIGNED,
        _NAME_ENDS,
        rf"""(?i){_NAME}(?:\\?["']\]?|\*\*|: \w{{3,9}}(?= = ["']))?"""
        rf"(?P<sign>[ \t]{{0,8}}(?::=|=>|[:=：])(?![=:])[ \t]{{0,8}}){_COLOUR}{VALUE}",
        "is_assigned_secret",
    ),
    (
        "secret in prose",
        ("password ", "token ", "secret ", "key ", 'password" ', 'key" ', 'password",', "password',", "密码", "密钥"),
        r"(?i)(?:(?:password|passphrase|token|secret|api key) (?:is|was):? |password (?:to )?|api key:? "
        r"""|密[码钥][是为] ?|\w[_.:](?:password|token|secret|(?:api|access|secret)_?key)(?:["'],?)? (?:to )?)"""
        rf"(?!-|[A-Z_]{{1,40}}=[^=\s]){VALUE}",
        "is_credential",
    ),
)
