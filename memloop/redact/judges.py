"""Decides whether a value that a rule matched is a secret, or only a variable, a path, code or prose.

A judge takes a match whose group `secret` or `bare` is the value, and reads a bounded stretch around it.
"""

from __future__ import annotations

import re

from memloop.redact.secret_rules import NEAR_CUES, labels_in

_REACH = 200  # characters of a value that are enough to judge it
_END = r"""(?:[\s.,;:)\]}"'`]*$|\)\.[a-z].*)"""  # the end of a value, but for what closes the code around it
_NAMES_A_SECRET = r"(?i:pass(?:word|wd|phrase)?|pwd?|token|secret|key|credentials?)"

# Each of these is matched against the start of a value.
_VARIABLE = (
    r"\$\(|\$\{(?:\{|\w+$)|.*\$\{\w+[}:]|%\w+%(?:[\\/]|\W*$)|%s\W*$|%\(\w+\)",  # $(cat x), ${X}, %X%, %s
    rf"(?:\w+:)?\$(?:[A-Z_][A-Z0-9_]*|[A-Za-z_]+|\d)(?:[/\\\[]|->|[.:]\$?[A-Za-z_]|{_END})",  # $PWD/x, $env:X, root:$X
    rf"(?:[A-Z][A-Z0-9_]*_|[*&][a-z_-]*){_NAMES_A_SECRET}{_END}",  # OPENAI_API_KEY, and YAML's *db_password
)
_PLACEHOLDER = (
    r"\[REDACTED|\\\||\[\$[A-Z_]+\]|\{\{|<%|#?\{[A-Za-z_.]+[(\[!](?:[\w.()\[\]]*\})?\W*$",
    rf"(?:<[\w |/:.-]+>|#?\{{[A-Za-z_.]*\d?\}}|\[[A-Za-z_]+\]|[<{{\[][A-Za-z_.-]+){_END}",  # <your key>, {name}, [PAD]
    r"\W{1,3}$|(\W)\1++\W*+$|.*(?:\.\.\.|…|\*\*\*)\W{0,5}$",  # only signs, or cut short
    r"[,)]?\s|\)[.,;]",  # what follows a closing quote, as in `input("Password: ").strip()`
    r"(?i:your[_ -]|[a-z ]+ (?:is|must|your) )",
    r"(?i:x{3,}|true|false|null|none|nil|undefined|yes|no|on|off|required|optional|missing|empty|invalid|incorrect|"
    r"wrong|expired|unset|redacted|include|omit|same-origin|read|write|inherit|await|new|!ref|!sub|!secret|!vault|"
    r"[&*]?str|[&*]?string|(?:\[\])?bytes?|text|any|int|number|bool|boolean)\W*$",
)
_LOCATION = (
    r"~[/\\]|\.\.?[/\\]|/[A-Z]?[a-z]{2,}(?:/|$)|[A-Za-z]:[\\/][\\\w ]{3}|\.[a-z]{3,}[./]|[a-z]+(?:/[a-z0-9_-]+){2,}$",
    rf"(?:@?[\w./-]*\.(?:json|ya?ml|txt|env|pem|key|p8|p12|pfx|gpg|npmrc|netrc)|id_[a-z]+\d*){_END}",
    rf"https?://[a-z./-]+{_END}|(?!http)[a-z+]{{2,20}}://|(?:arn|env|file|ssm|vault):[\w/]|[a-z_-]+:latest",
)
_NOT_SPELT_OUT = "|".join((*_VARIABLE, *_PLACEHOLDER, *_LOCATION))

_WORDS = r"(?:[A-Za-z]?[a-z]{0,15}|[A-Z]{1,12})(?:[A-Z][a-z]{2,15}){0,4}[A-Z]?\d{0,2}|\d{1,8}[a-z]?"
# Encodings, algorithms, versions and amounts: the words with digits that prose uses about secrets.
_TERM = (
    r"(?i)(?<![a-z\d])(?:(?:base|utf|latin|sha|md|aes|rsa|[ehr]s|ed|pkcs|pbkdf|argon|oauth|http|tls|uuid|u?int|v)"
    r"-?\d{1,5}(?:url|id|sum)?|b64|k8s|x\.?509|x25519|\d{1,4}[a-z]{1,7})(?![a-z\d])"
)

# Letters that could be an English word.
_READABLE = (
    r"[IiOoAa][dnsft]|[Tt]o|[Bb]y|(?i:json|html|https?|sql|xml"
    r"|(?!.*(?:q[^ul]|[^aeiouy]{5}|[jvz][^aeiouyz]|[^aeiouyn][xz]|[^aeiouybdn]j|[^e]x[^aeiouy]))(?=.*[aeiouy])[a-z]{3,})"
)
_PATH = r"[~/]*[a-z]{3,}/|.*/[a-z]{4,}(?:/|$)|[\w/-]+(?:\.[a-z]{1,5}\b|\\(?![nrt])\w)"
_BEFORE, _AFTER = 150, 60  # characters between a random word and a name that tells what it is
_TELLING_NAME = (
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:(?:(?:api|access|secret|private)[ _-]?key|secret|token|cred(?:ential)?"
    r"|pass(?:word|wd|phrase|code)|(?P<weak>(?<!public )(?<!cache )key|login|auth|pass|pwd?|pat)|bearer)s?)(?![a-z])"
    r"|密[码钥]|口令|令牌"
)
# What shows that the next word is no secret: another name for it, or the start of a URL.
_BEFORE_AN_ID = (
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:(?:uu)?id|commit|sha\d*|md5|hash|digest|checksum|fingerprint|integrity"
    r"|rev(?:ision)?|request|trace|branch|pod|container|sketch|(?:public|cache) key|ssh-\w+)(?: is| was)?\W{1,5}$"
    r"|://[^\s?#]*$"
)


def secret_group(match: re.Match[str]) -> str:
    return "secret" if match["secret"] is not None else "bare"


def always(match: re.Match[str]) -> bool:
    return True


def has_three_parts(match: re.Match[str]) -> bool:
    return match[0].count(".") >= 2


def is_token(match: re.Match[str]) -> bool:
    """Tells `sk-` and a key from `sk-learn-compatible-estimators` or `npm_config_registry_url`."""
    return not _is_made_of_words(match["body"][:_REACH])


def is_literal(match: re.Match[str]) -> bool:
    """Whether the value is spelt out, rather than a variable, a placeholder, the place of a secret or a call."""
    return not (re.match(_NOT_SPELT_OUT, _value(match)) or _is_call(match))


def is_credential(match: re.Match[str]) -> bool:
    """For places that mostly hold something else, so that the value itself must look like a secret."""
    return _looks_random(_value(match), 6) and is_literal(match)


def is_argument(match: re.Match[str]) -> bool:
    """Whether a flag is followed by its value, not by another flag, ports or prose ("pass --token to the CLI")."""
    other = (
        r"--?[a-z][a-z-]*(?:=.*)?|-[A-Z]|\d+:\d+|[A-Z_]+|"
        r"(?:[a-z]{1,5}|option|header|argument|parameter|scheme|instead|because|without|[a-z]+(?:ed|ly|tion))[.,:;)]*"
    )
    value = _value(match)
    is_verb = re.fullmatch(r"[a-z]+s", value) and re.match(r" [a-z]", _after(match))
    return is_literal(match) and (bool(match.groupdict().get("quote")) or not (is_verb or re.fullmatch(other, value)))


def is_authorization(match: re.Match[str]) -> bool:
    return is_argument(match) if match["scheme"] else is_credential(match)


def is_flag_value(match: re.Match[str]) -> bool:
    """`is_argument`, for a flag that is named after a secret."""
    return is_argument(match) and not _is_name_of_secret(match)


def is_assigned_secret(match: re.Match[str]) -> bool:
    """The surer the name and the syntax, the less the value must look like a secret."""
    value, tight = _value(match), match["sign"] == "="
    if not is_literal(match) or _is_code(match) or _is_name_of_secret(match):
        return False
    if match["suffix"]:
        return match["name"].isupper() and _looks_random(value, 8) and not value.isdigit()
    if match["maybe"]:
        return _is_key(match)
    if match["password"]:
        return _is_password(match)
    if _is_shell(match):
        return not (value.isdigit() and len(value) < 8)
    unspaced = " " not in value and len(value) >= (12 if tight or match["quote"] else 20)
    return unspaced or _looks_random(value, 8)


def is_labelled(match: re.Match[str]) -> bool:
    """After "password" in another language. A plain word may be prose there, so it counts only in `label=word`."""
    if not match["sign"] and re.fullmatch(r"[A-Z]+-\d+\W*", _value(match)):  # a ticket, or an error's code
        return False
    is_set = match["sign"] == "=" and not match["suffix"] and match["name"].lower() not in _value(match).lower()
    return is_credential(match) or (is_set and is_literal(match))


def is_paired_secret(match: re.Match[str]) -> bool:
    """For a name and a value that stand in two fields."""
    if match["maybe"] or match["suffix"]:
        return is_credential(match) and _looks_random(_value(match), 12)
    is_field = match["quote"] or match["name"].isupper() or _after(match)[:1] in "\r\n<"
    if not is_field:
        return is_credential(match)
    is_amount = _value(match).isdigit() and not match["password"]
    return is_literal(match) and not is_amount and not _is_attribute(match)


def is_near_a_name(match: re.Match[str]) -> bool:
    """Whether a word looks random, and its line names a secret or it follows `-p`.

    One that has the form of a commit or a UUID must be said to be that secret, as in "the key for Stripe is …".
    """
    word, source = _value(match), match.string
    before = source[max(0, match.start() - _BEFORE) : match.start()]
    before = before[before.rstrip().rfind("\n") + 1 :]  # A word that starts its line belongs to the line above.
    before = before.replace('", "object": "', " ")  # A fact's line reads as its sentence, without JSON's colon.
    after = source[match.end() : match.end() + _AFTER].partition("\n")[0]
    if labels := labels_in(f"{before} {after}".lower()):
        label = f"{labels}(?!(?<=[a-z])[a-z]{{3}})"  # with an ending, but not as the start of a longer word
        before, after = re.sub(label, " password ", before), re.sub(label, " password ", after)
    if not any(map(f"{before} {after}".lower().__contains__, NEAR_CUES)):
        return False
    is_hex = re.fullmatch(r"(?i)(?:0x)?(?=.*[a-f])[\da-f-]{16,}", word)
    if not (is_hex or _is_gibberish(word)):
        return False
    if re.search(_BEFORE_AN_ID, before) or re.match(_PATH, word + after.partition(" ")[0]):
        return False
    names = list(re.finditer(_TELLING_NAME, before, re.ASCII))
    if is_hex and ("-" in word or len(word) < 20 or len(word) in (40, 64)):
        if not names or (names[-1]["weak"] and "-" in word):
            return bool(re.match(rf"\W? (?:is|as) (?:\w+ ){{1,3}}(?:{_TELLING_NAME})", after)) and "-" not in word
        return bool(re.fullmatch(r"(?:[^|]*(?:\b(?:is|was|be|to|now)|[:=>/-]))?\s+\W?", before[names[-1].end() :]))
    return bool(names or re.search(_TELLING_NAME, after, re.ASCII) or re.search(r""" -[pP] ?["']?$""", before))


def _is_gibberish(word: str) -> bool:
    """Whether a word keeps changing between cases and digits, and little of it can be read.

    Hashes, numbers and times that are parts of a name do not count.
    """
    word = re.sub(r"(?<![^\W_])(?:(?:0x)?[\da-fA-F]{4,}|[\dT]+Z?)(?=[_/-]|$)|\d{8,}|^u[\da-f]{4}", "", word)
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", word)
    size, parts = sum(map(len, runs)), len(re.findall(r"[^_/-]+", word))
    changes = len(runs) - parts
    if size < 9 or changes < max(parts, 2):
        return False
    readable = sum(len(run) for run in runs if re.fullmatch(_READABLE, run))
    return readable < size * (0.7 if changes > 2 else 0.4)


def _is_password(match: re.Match[str]) -> bool:
    value = _value(match)
    if match["name"].lower() in ("pass", "pwd", "pw") and not _name_before(match):
        # Test runners print `PASS: TestLogin2` and `pass=12`.
        return bool(match["quote"] or match["sign"].strip() == "=") and len(value) > 3 and not value.isdigit()
    return bool(match["quote"]) or "=" in match["sign"] or _after(match)[:1] in "\r\n" or _looks_random(value, 6)


def _is_key(match: re.Match[str]) -> bool:
    """`key` also names cache keys and ids, which are made of words or are hashes."""
    value = _value(match)
    variable = match["name"] == "KEY" and match["sign"] == "="
    if not _looks_random(value, 16 if variable else 20):
        return False
    if re.fullmatch(r"[0-9a-f-]+", value):
        return match["name"] != "key" and (match["name"].isupper() or "-" not in value)
    return bool(re.search(r"[A-Za-z0-9+/%]{16}", value)) and value not in (value.lower(), value.upper())


def _is_name_of_secret(match: re.Match[str]) -> bool:
    """Whether the value says which stored secret to use, as in `--secret id=npmrc` or `existingSecret: db-login`."""
    name = (_name_before(match) + match["name"]).lower()
    if not re.fullmatch(r"-*secret|.*(?:existing|pull|tls)[_-]?secret|.*credentials?", name):
        return False
    return bool(
        re.fullmatch(r"(?:id|type|src|source)=.*|[a-z]{1,15}(?:[A-Z_/,=-](?:[a-z]{2,15}|v?\d))*\W*", _value(match))
    )


def _is_code(match: re.Match[str]) -> bool:
    """Whether an assigned value is a command's output, an attribute, a type or a variable."""
    value, sign = _value(match), match["sign"]
    if match["quote"]:
        return match["quote"] == "`" and sign == "=" and " " in value
    if _is_attribute(match):
        return True
    if ":" in sign and re.fullmatch(rf"[A-Z]\w*(?:Str|String|Bytes|Array|Field|Type|Token|Key){_END}", value):
        return True
    if _is_shell(match) or not _is_made_of_words(value):
        return False
    in_code = value[-1] in ")}" or sign.startswith(" ") or re.match(r"[,;]| [=|] ", _after(match))
    if re.fullmatch(rf"[A-Za-z_]*{_NAMES_A_SECRET}{_END}", value):
        is_namesake = f"_{value.lower()}".endswith(f"_{match['name'].lower()}")  # password=hashed_password
        return bool(in_code or is_namesake or not match["password"])
    is_identifier = re.fullmatch(rf"[A-Za-z_]+{_END}", value) and re.search(r"_|[a-z][A-Z]", value)
    return bool(is_identifier and (in_code or match["name"].lower() == "token"))


def _is_attribute(match: re.Match[str]) -> bool:
    """`tok.eos_token` is one. Where a passphrase may stand, `correct.horse.battery` is not."""
    value = _value(match)
    if match["quote"] or not re.fullmatch(rf"[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)+!?{_END}", value):
        return False
    if not _is_made_of_words(value):
        return False
    if not match["password"] and not match["name"].isupper():
        return True
    if value[-1].isdigit():
        return False
    receiver = r"(?:self|this|args|os|env|process|config|cfg|settings|req|request|var|local)\."
    return bool(re.search(rf"^{receiver}|_|[a-z][A-Z]|\)|\.{_NAMES_A_SECRET}{_END}", value))


def _is_call(match: re.Match[str]) -> bool:
    """Whether the value is a call, an index or a type. In `pa(ss9x`, the bracket is just a character."""
    call = re.match(r"([A-Za-z_][\w.:?]*)([(\[<{])(.*)", _value(match))
    if not call or match.groupdict().get("quote") not in (None, "`"):
        return False
    function, bracket, arguments = call.groups()
    if not arguments.strip("([{"):
        return _after(match).startswith(("'", '"', "\\", "\n", "\r", " "))
    if "sign" in match.re.groupindex and _is_shell(match) and function.isalnum() and arguments != ")":  # X=Pass(123)
        return False
    closer = re.escape({"(": ")", "[": "]", "<": ">", "{": "}"}[bracket])
    rest = arguments + re.split(r"(?<= )\(", _after(match))[0]  # A later "(remark)" closes nothing.
    return _is_made_of_words(arguments) and bool(re.search(rf""",\s|{closer}(?:[\s.,;()\[\]}}>"'`\\]|$)""", rest))


def _is_shell(match: re.Match[str]) -> bool:
    """Whether the assignment is to an environment variable or a flag, where a bare word is text."""
    return match["sign"] == "=" and (match["name"].isupper() or _name_before(match).startswith("-"))


def _is_made_of_words(value: str) -> bool:
    return all(re.fullmatch(_WORDS, part) for part in re.split(r"[\W_]", re.sub(_TERM, "", value)))


def _looks_random(value: str, length: int) -> bool:
    """Whether a word mixes digits, signs or case as names and prose do not."""
    if len(value) < length or " " in value:
        return False
    if value.isdigit() or re.search(r"[!-~][!@#$%^&+?~;()\[\]{}]+[A-Za-z\d]", value):
        return True
    value = re.sub(_TERM, "", value)
    if re.search(r"[A-Za-z]\W?\d|\d[A-Za-z]", value):
        return True
    return len(re.findall(r"[a-z][A-Z]", value)) > 1 and not _is_made_of_words(value)


def _value(match: re.Match[str]) -> str:
    return match[secret_group(match)][:_REACH]


def _name_before(match: re.Match[str]) -> str:
    """The front of the name whose end was matched: `--db-` of `--db-password`."""
    start = match.start("name")
    return re.split(r"[^\w-]", match.string[max(0, start - 40) : start])[-1]


def _after(match: re.Match[str]) -> str:
    return match.string[match.end() : match.end() + _REACH]
