import random
import re
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memloop.redact import MARK, _rules_for, redact, redact_together, secret_rules, secrets_in
from tests.support import WINDOWS

MIXED, HEX = string.ascii_letters + string.digits, "0123456789abcdef"
UPPER = string.ascii_uppercase + string.digits
KEY = "PRIVATE" + " KEY"

# Prefix, alphabet and length. The secrets are made up at run time, so that no scanner finds one here.
TOKENS = [
    *((prefix, MIXED, 36) for prefix in ("ghp_", "gho_", "ghs_", "npm_", "hf_", "r8_", "dckr_pat_", "glsa_")),
    *((prefix, MIXED, 48) for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "gsk_", "xai-", "pplx-", "ntn_")),
    *((prefix, MIXED, 24) for prefix in ("sk_live_", "rk_live_", "whsec_", "glpat-", "hvs.", "sq0atp-", "LTAI")),
    *((prefix, HEX, 32) for prefix in ("key-", "SK", "dapi", "shpat_")),
    *((prefix, HEX, 64) for prefix in ("dop_v1_", "rubygems_", "sbp_", "xkeysib-")),
    *((prefix, MIXED, 60) for prefix in ("github_pat_", "pypi-AgE", "ya29.", "ATATT3", "sntrys_", "dp.pt.")),
    ("AKIA", UPPER, 16),
    ("ASIA", UPPER, 16),
    ("AIza", MIXED + "_-", 35),
    ("GOCSPX-", MIXED, 28),
    ("xoxb-1234567890-", MIXED, 24),
    ("SG." + "a1" * 11 + ".", MIXED, 43),
    ("lin_api_", MIXED, 40),
    ("AGE-SECRET-KEY-1", UPPER, 58),
    ("123456789:AA", MIXED, 33),
    ("eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.", MIXED, 43),
]

PLACES = [
    "postgres://app:SECRET@db.invalid/shop",
    "DB_PASSWORD_PROD=SECRET",
    "API_KEY_2=SECRET",
    "STRIPE_KEY=SECRET",
    "password=\x1b[31mSECRET\x1b[0m",
    "ENV API_TOKEN SECRET",
    "npm config set //host.invalid/:_authToken SECRET",
    "openssl rsa -passin pass:SECRET",
    "keytool -storepass SECRET",
    "app:SECRET@tcp(db.invalid)/shop",
    "echo SECRET | docker login --password-stdin",
    "Invalid API key SECRET",
    "redis://:SECRET@cache.invalid:6379",
    "amqp://app:a@SECRET@queue.invalid",
    "mongodb://app:a/SECRET@db.invalid",
    "git clone https://SECRET@git.invalid/x.git",
    "https://hooks.slack.com/services/T000/B000/SECRET",
    "https://discord.com/api/webhooks/123456789012/SECRET",
    "https://x.invalid/?a=1&access_token=SECRET&b=2",
    "https://x.invalid/blob?sv=1&sig=SECRET",
    "https://x.invalid/?X-Amz-Signature=SECRET",
    "curl -H 'Authorization: Bearer SECRET'",
    "Authorization: Basic SECRET==",
    '{"Authorization": "SECRET"}',
    "sent bearer SECRET twice",
    "X-Api-Key: SECRET",
    "Cookie: theme=dark; sid=SECRET",
    "deploy --password=SECRET",
    "deploy --db-password SECRET --force",
    "deploy --token 'SECRET'",
    "mysql -u root -pSECRET shop",
    "sshpass -p SECRET ssh build",
    "docker login -u ci -p SECRET",
    "redis-cli -p 6379 -a SECRET ping",
    "curl -s -u ci:SECRET https://x.invalid",
    "PGPASSWORD=SECRET psql",
    "export AWS_SECRET_ACCESS_KEY=SECRET",
    "aws configure set aws_secret_access_key SECRET",
    "DB_PASS=SECRET",
    "ENCRYPTION_KEY=SECRET",
    '$env:API_TOKEN = "SECRET"',
    'password: "two words SECRET"',
    'password="unfinished' + "SECRET",
    "client_secret: SECRET",
    '{"apiKey":"SECRET"}',
    r'body: "{\"password\": \"SECRET\"}"',
    'key="--token=SECRET and more"',
    "config['secret_key'] = 'SECRET'",
    "//registry.invalid/:_authToken=SECRET",
    '{"auths": {"x": {"auth": "SECRET"}}}',
    "client-key-data: SECRET",
    "Server=db;Uid=sa;Pwd=SECRET;Database=shop",
    "AccountName=a;AccountKey=SECRET==;Suffix=x",
    "machine x.invalid login ci password SECRET",
    "CREATE USER ci IDENTIFIED BY 'SECRET';",
    "ALTER ROLE ci WITH PASSWORD 'SECRET';",
    "<password>SECRET</password>",
    "the admin password is SECRET now",
    "数据库密码：SECRET，请保存",
    f"-----BEGIN RSA {KEY}-----\nSECRET\nabc=\n-----END RSA {KEY}-----",
    f"-----BEGIN OPENSSH {KEY}-----\nSECRET\nSECRET",
    rf'"-----BEGIN {KEY}-----\nSECRET\n-----END {KEY}-----\n"',
    f"-----BEGIN PGP {KEY} BLOCK-----\nVersion: 1\n\nSECRET\n-----END PGP {KEY} BLOCK-----",
    "Private-Lines: 2\nSECRET\nSECRET\nPrivate-MAC: 00",
]

HARMLESS = [
    "DB_PASSWORD_FILE=secrets2.txt TOKEN_URL=auth0.invalid TOKEN_TTL_SECONDS=36000000",
    "git revert 3f786850e387550fdab836ed7e6dc881de23001b",
    "request 123e4567-e89b-12d3-a456-426614174000 failed",
    "key: 123e4567-e89b-12d3-a456-426614174000",
    "cache key: linux-node-3f786850e387550fdab836ed7e6dc881de23001b",
    "image@sha256:" + "ab12" * 16,
    "SyntaxError: Unexpected token: '}'",
    "the token: expired, so log in again",
    "password authentication failed for user app",
    "Error: password: required",
    "cat: /etc/passwd: unreadable",
    "--- PASS: TestLogin2 (0.01s)",
    "pass=12 fail=0",
    "max_tokens=4096 MAX_TOKEN=4096",
    "PWD=/srv/app",
    "export GITHUB_TOKEN=$(gh auth token)",
    "TOKEN=${CI_TOKEN} PASSWORD=$DB_PASSWORD API_KEY=<your key> SECRET=...",
    "token: ${{ secrets.DEPLOY_TOKEN }}",
    "id-token: write",
    'password = request.form["password"]',
    "connect(user=user, password=db_password)",
    "def login(password: str, token: str | None = None):",
    "const apiKey = process.env.API_KEY;",
    "if password == other:",
    "pass --token to the command, or use --password-stdin",
    "send an Authorization: Bearer header",
    "Authorization: Bearer $TOKEN",
    "mysql -u root -p shop; mkdir -p build; ssh -p 2222 build",
    "docker run -u 1000:1000 -p 80:80 image",
    "http://localhost:8080/users/a@b.invalid ssh://git@git.invalid:22/x",
    "postgres://app:${PASSWORD}@db.invalid",
    "sk-learn-compatible-estimators-v2 npm_config_registry_mirror_url task-3f786850e387550fdab836",
    "-----BEGIN PUBLIC KEY-----\nabcdefghijklmnopqrstuvwx\n-----END PUBLIC KEY-----",
    "密码：不能为空",
]


def made_up(alphabet, length, seed=0):
    return "".join(random.Random(seed).choices(alphabet, k=length))


@pytest.mark.parametrize(("prefix", "alphabet", "length"), TOKENS)
def test_a_token_is_known_by_its_prefix(prefix, alphabet, length):
    for seed in range(30):
        body = made_up(alphabet, length, seed)
        for before in ("got ", r"line\n", "\x1b[31m", "令牌"):
            cleaned = redact(f"{before}{prefix}{body} back")
            assert body[-12:] not in cleaned
            assert cleaned.startswith(before) and cleaned.endswith(f"{MARK} back")


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_is_known_by_its_place(place):
    for seed in range(30):
        secret = made_up(MIXED, 32, seed)
        text = place.replace("SECRET_ACCESS", "\0").replace("SECRET", secret).replace("\0", "SECRET_ACCESS")
        cleaned = redact(text)
        assert secret[:8] not in cleaned and secret[-8:] not in cleaned
        assert secrets_in(text)
        assert redact(cleaned) == cleaned and not secrets_in(cleaned)


@pytest.mark.parametrize("password", ["pw", "hunter2", "swordfish", "mypassword", "p@$$w0rd!", "a&b;c"])
@pytest.mark.parametrize("place", ["--password={}", "db://u:{}@db.invalid/x", "DB_PASSWORD={} run", "password: {}"])
def test_a_weak_password_is_a_secret_too(place, password):
    assert redact(place.format(password)) == place.format(MARK)


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_prose_and_code_survive(text):
    assert redact(text) == text
    assert secrets_in(text) == []


def test_the_cues_of_an_assignment_hold_for_every_spelling_of_its_name():
    names = (
        "password Passwd passphrase db-pass DB_PWD pw 密码 口令 secret SecretKey secret_key_base secretkey_base token "
        "credential credentials apiKey api-key 密钥 令牌 key-data auth sig signature session_id SESSIONID GH_PAT "
        "gh-pat TOKEN_PROD_EU PASSWORD_2"
    )
    forms = ["{}={}", "{} :=\t{}", '"{}": "{}"', '\\"{}\\" => \\"{}\\"', "x['{}']='{}'", "**{}**：{}", '{}: str = "{}"']
    [pattern] = [pattern for kind, _, pattern, _ in secret_rules.PLACES if kind == secret_rules.ASSIGNED]
    for text in (f"run\n{form.format(name, 'aB3x' * 9)}" for name in names.split() for form in forms):
        assert re.search(pattern, text, re.ASCII)
        assert secret_rules.ASSIGNED in [kind for kind, *_ in _rules_for(text)], text


def test_kinds_are_named_once_each():
    token = "ghp_" + made_up(MIXED, 36)
    assert secrets_in(f"GITHUB_TOKEN={token} {token} db://u:pw@x") == ["GitHub token", "password in a URL"]


HOME = "USERPROFILE" if WINDOWS else "HOME"


def test_the_home_directory_becomes_a_tilde(monkeypatch):
    monkeypatch.setenv(HOME, "/home/ada")
    text = "/home/ada/x '/home/ada' /home/adam /mnt/home/ada /home/ada.old in /home/ada."
    assert redact(text) == "~/x '~' /home/adam /mnt/home/ada /home/ada.old in ~."
    assert secrets_in(text) == []


def test_a_windows_home_is_found_in_each_spelling(monkeypatch):
    monkeypatch.setenv(HOME, r"C:\Users\Ada")
    assert redact(r"C:\Users\Ada\x C:/Users/Ada/x C:\\Users\\Ada\\x") == r"~\x ~/x ~\\x"


def test_a_home_at_the_root_changes_no_path(monkeypatch):
    monkeypatch.setenv(HOME, "/")
    assert redact("/usr/bin / x") == "/usr/bin / x"


@given(st.lists(st.sampled_from([*PLACES, *HARMLESS]), max_size=5), st.sampled_from([" ", "\n", " && "]))
def test_redacting_twice_changes_nothing_more(parts, separator):
    once = redact(separator.join(parts).replace("SECRET", made_up(MIXED, 32)))
    assert redact(once) == once


@pytest.mark.parametrize(
    "unit", ["key=", 'token="', "://a:@", "eyJ", "sk-a-", "curl ", "mysql ", "{value:key", f"-----BEGIN {KEY}-----"]
)
def test_a_secret_is_found_after_a_flood_of_near_misses(unit):
    secret = made_up(MIXED, 36)
    assert secret not in redact(unit * (100_000 // len(unit)) + f"\nghp_{secret}")


SENTENCES = [
    "The password for staging is {}",
    "The API key for Stripe is {}.",
    "Use {} as the admin password",
    'Our Datadog key, which was rotated last week after the outage, is now "{}"',
    "db credentials: admin / {}",
    "The deploy token for the build box:\n  {}",
    "stripeKey → `{}`",
    "数据库的密码改成了{}，别外传",
    "twine upload -p {} dist/*",
    "twine upload -u __token__ -p{}",
    "unheard-of-tool push -P '{}'",
    "cargo login {}",
]


@pytest.mark.parametrize("sentence", SENTENCES)
def test_a_random_word_near_a_telling_name_goes(sentence):
    for alphabet, length in ((MIXED, 16), (MIXED + "+/", 40), (MIXED + "!#%*", 20), (HEX, 32), (UPPER, 24)):
        texts = [sentence.format("Z" * (alphabet != HEX) + made_up(alphabet, length, seed)) for seed in range(20)]
        assert {redact(text) for text in texts} == {sentence.format(MARK)}


@pytest.mark.parametrize("place", ["twine upload -p {}", "poetry publish -u ci -p {}", "mosquitto_pub -p 1883 -P {}"])
def test_even_a_weak_password_goes_after_a_known_commands_flag(place):
    assert redact(place.format("swordfish")) == place.format(MARK)


@pytest.mark.parametrize(
    "text",
    [
        "The build {word} failed\nThe password was wrong",
        "The token was refused (request id: {word})",
        "Token refresh broke in {commit}; see git log -p {commit}",
        "The secret scan flags dist/index-{word}.js and https://docs.invalid/d/{word}/edit",
        "The public key is {word}",
        "The token goes through parseOAuth2TokenResponse, isLoggedIn and zigbee2mqtt at 0x7a0c626411f0",
        "Rotate the API key for claude-3-5-sonnet-20241022 on x86_64-unknown-linux-gnu by 2026-03-01T10",
    ],
)
def test_a_hash_an_id_or_a_name_stays_even_near_a_telling_name(text):
    text = text.format(word=made_up(MIXED, 16), commit=made_up(HEX, 40))
    assert redact(text) == text


def test_a_key_in_the_form_of_a_hash_goes_when_it_is_said_to_be_one():
    for value in (made_up(HEX, 40), "123e4567-e89b-12d3-a456-426614174000"):
        assert redact(f"The API key for Heroku is {value}") == f"The API key for Heroku is {MARK}"


def test_one_text_of_an_entry_may_name_the_secret_in_another():
    word, other = made_up(MIXED, 16), made_up(MIXED, 16, 1)
    cleaned = redact_together([f"psql {other}", "password authentication failed", f"use {word} or {other}."])
    assert cleaned == [f"psql {MARK}", "password authentication failed", f"use {MARK} or {MARK}."]
    assert redact_together(["psql", "no such table", f"use {word}"])[2] == f"use {word}"


LABELLED = [
    *("Passwort: {}", "Пароль: {}", "senha={}", "パスワードは{}です", "비밀번호는 {}", "Le mot de passe est {}"),
    *("La contraseña es {}", "Das Datenbankpasswort lautet {}", "Mot de passe\u00a0: {}", "ПАРОЛЬ — {}", "密碼：{}"),
    *("SENHA_DB={}", '{{"dbSenha": "{}"}}', "**Hasło**: {}", "A senha é {}", "كلمة المرور هي {}", "mật khẩu là {}"),
]


@pytest.mark.parametrize("place", LABELLED)
@pytest.mark.parametrize("password", ["Xk9fLq2vB7nR", "hunter2", "Sommer2024!"])
def test_a_password_labelled_in_another_language_goes(place, password):
    assert redact(place.format(password)) == place.format(MARK)
    assert not secrets_in(place.format(MARK))


@pytest.mark.parametrize("label", secret_rules.LABELS)
def test_each_label_works_before_a_sign_and_near_a_random_word(label):
    for place in (f"{label}: {{}}", f"{label.upper()} de staging es {{}}", f"use {{}} como {label}"):
        assert redact(place.format("Xk9fLq2vB7nR")) == place.format(MARK)
    assert redact_together([label, "Xk9fLq2vB7nR"]) == [label, MARK]
    assert redact(f"{label}=swordfish") == f"{label}={MARK}"


@pytest.mark.parametrize(
    "text",
    [
        *("Passwort: erforderlich", "Пароль: обязателен", "La contraseña es incorrecta", "パスワードは必須です"),
        *("senha=$DB_SENHA", "login(senha=nova_senha)", 'senha = form["senha"]', "SENHA_MIN=8", "senhaHash2Texto"),
        *("Das Passwort für db01prod steht in ~/.pgpass", "Le mot de passe est SHA256", "if senha == user2pw:"),
        *("O componente desenha canvas2d", "Erro de senha ORA-01017 ao entrar", "비밀번호 변경 PR-1234 참고"),
        *("Пароль от S3-bucket лежит в Vault", "Пароль на staging-db-01 меняется"),
    ],
)
def test_text_that_only_speaks_of_a_password_in_another_language_stays(text):
    assert redact(text) == text
