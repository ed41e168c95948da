import base64
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rework.masking import MASK, mask, masked_line

# Put together here, so that no scanner takes this file for a leak.
TAIL = "a1b2c3d4e5" * 4


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("use {} please", "sk-ant-api03-" + TAIL),
        ("キーは{}です", "sk-" + TAIL),
        ("{}", "sk-" + "x" * 40),
        ("({})", "ghp_" + TAIL),
        ("key-{}", "github_pat_" + TAIL),
        ("{}", "AKIA" + "INVENTED12345678"),
        ("{}", "xoxb-" + "1234-5678-invented"),
        ("{}", "AIza" + TAIL),
        ("{}", "sk_live_" + TAIL),
        ("{}", "eyJ" + "hbGciOiJub25lIn0.eyJzdWIiOiIxIn0.c2ln"),
        ("postgres://shop:{}@db/shop", "p@ss"),
        ("redis://:{}@cache", "letmein"),
        ("Authorization: Basic {}", "dXNlcjpwdw=="),
        ("send Bearer {} along", TAIL),
        ("curl -s -u me:{} localhost", "letmein"),
        ("mysql -u root -p{} shop", "letmein"),
        ("export DB_PASSWORD={}", "letmein"),
        ("DB_PASSWORD={}", "correct.horse"),
        ("AWS_SECRET_ACCESS_KEY = {}", TAIL),
        ("SECRET_KEY_BASE={}", TAIL),
        ('{{"password": "{}"}}', "two words"),
        (r"{{\"apiKey\": \"{}\"}}", TAIL),
        ("x-api-key: {}", TAIL),
        ("**Password:** {}", "hunter22"),
        ("deploy --token {} --yes", TAIL),
        ("/hook?token={}&page=2", TAIL),
        ("my password is {} ok", "hunter2"),
        ("密码：{}，谢谢", "hunter2"),
        ("a senha é {}", "hunter2"),
        ("the key for staging is {}.", TAIL[:32]),
        ("これは{}です", TAIL[:32] * 2),
        ("토큰: {}", TAIL),
        ("git clone https://{}@example.com/shop.git", TAIL),
        ("Cookie: {}", "session=abc123; theme=dark"),
        ("<password>{}</password>", "letmein"),
        ("psql --password {} shop", "letmein"),
        ("docker login -u me -p {}", "letmein"),
        ("user: me pass: {}", "hunter22"),
        ("the password is {}", "correcthorse"),
        ("The password is {}. Try it.", "sunshine"),
        ("the password for the staging db is {} and it works", "swordfish"),
        ("my password is: {}", "Tr&ub4dor!"),
        ("the passphrase is {}.", "correct horse battery staple"),
        ('the password was "{}", I think', "wrong answer"),
        ("set the admin password to {}", "correcthorse"),
        ("log in as ana with password {}", "correcthorse"),
        ("machine example.com login ana password {}", "correcthorse"),
        ("use {} as the password", "correcthorse"),
        ("the password is {}", "123456"),
        ("the PIN is {}", "4821"),
        ("the api key is {}", "correcthorsebattery"),
        ("비밀번호는 {} 입니다", "correcthorse"),
        ("db:\n  password: {}\n  port: 5432", "correct horse battery"),
        ("- name: DB_PASSWORD\n  value: {}", "letmein"),
        ("ENV DB_PASSWORD {}", "letmein"),
        ("DB_PASSWORD_PROD={}", "letmein"),
        ("Server=db;Password={};User Id=ana", "Tr&ub4dor"),
        ('os.environ["DB_PASSWORD"] = "{}"', "let me in"),
        ('password: str = "{}"', "letmein"),
        ("define('DB_PASSWORD', '{}');", "letmein"),
        ('{{"password": "{}"}}', r"say \"hi\" twice"),
        ("create user ana identified by '{}';", "let me in"),
        ("alter role ana with password '{}';", "letmein"),
        ('psql --password "{}" shop', "let me in"),
        ("redis-cli -h cache -a {} ping", "letmein"),
        ("postgres://shop:{}@db/shop", "a/b#c&d"),
        ("the password is actually  {}", "correcthorse"),
        ("the password I use is\n{}", "correcthorse"),
        ("the password is {} and then log in", "correct horse battery"),
        ("user admin, password {}", "correcthorse"),
        ("the credentials are admin/{}", "correcthorse"),
        ("| password | {} |", "correcthorse"),
        ("deploy --api-key={}", "correcthorse"),
        ("dbPassword: {}", "Tr(ub4dor)xyz"),
        ("DB_PASSWORD={}", "abc密码xyz"),
        ("mysql -u root -p'{}' shop", "a b cde"),
        ('curl -u "me:{}" localhost', "let me in"),
        ("Authorization: Bearer {}", "a&bcdef12"),
        ("login: admin / {}", "correcthorse"),
        ("password for the db: {}", "correcthorse"),
        ("password (staging): {}", "correcthorse"),
        ("password:\n  {}\nand then", "correcthorse"),
        ("use the password {} to log in", "zebra-purple-monkey"),
        ("the password, {}, does not work", "hunter22"),
        ('password == "{}"', "letmein"),
        ('apiKey = "{}"', "correcthorse"),
        ('<input type="password" value="{}">', "letmein"),
        ('{{"name": "DB_PASSWORD", "value": "{}"}}', "letmein"),
        ("jdbc:mysql://db/shop?password={}&ssl=true", "Tr0ub4dor&3xyzQ"),
        ("ana:{}@tcp(db:3306)/shop", "letmein"),
        ('smtp.login("ana", "{}")', "letmein"),
        ("sqlcmd -U sa -P {} -Q go", "letmein"),
        ("echo {} | docker login --password-stdin", "letmein"),
        ("数据库密码是：{}", "correcthorse"),
        ("a senha do banco é {}", "correcthorse"),
        ("the password is {0}. Type {0} into the form.", "correcthorse"),
        ("{}", "Tr0ub4dor&3xyzQ"),
        ("try {} instead", "Winter2024!"),
        ("try {} there", "q7Zr2LxV9bTn4KdW8sYp3HcM"),
    ],
)
def test_a_secret_is_hidden_and_its_surroundings_stay(frame, secret):
    assert mask(frame.format(secret)) == frame.format(MASK)


@pytest.mark.parametrize("frame", ["DB_PASSWORD={}", "DB_PASSWORD={} make", "the password is {}"])
@pytest.mark.parametrize("sign", string.punctuation)
def test_no_sign_cuts_a_password_short(frame, sign):
    for secret in (f"Tr{sign}ub4dor3xyzQ", f"Tr0ub4dor{sign}3xyzQ", f"{sign}Tr0ub4dor3xyzQ"):
        masked = mask(frame.format(secret))
        assert not any(part in masked for part in ("Tr", "ub4", "xyz"))


@pytest.mark.parametrize("end", ["-----END RSA PRIVATE KEY-----", ""])
def test_a_private_key_is_hidden_even_when_cut(end):
    assert mask("here\n-----BEGIN RSA " + f"PRIVATE KEY-----\nabc\ndef\n{end}") == f"here\n{MASK}"


@pytest.mark.parametrize(
    "text",
    [
        "/Users/dev/shop/src/components/CheckoutSummaryPanel/useOAuth2RedirectURI.tsx",
        r"C:\Users\dev\shop\Migrations\20260105093000_AddOrderIndex.cs",
        "session 0c9f3a52-7be1-4d08-9a6e-51f2c7d4b8e3 and 0C9F3A52-7BE1-4D08-9A6E-51F2C7D4B8E3",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "TestParseHTTP2FrameWithInvalidID and MAX_RETRY_COUNT_FOR_S3_UPLOADS",
        "task-management-dashboard-v2 sk-learn",
        "http://localhost:3000/users/@me and git@example.com:shop/shop.git",
        "the token is expired and the password is wrong",
        "The password is stored as a hash, and the password is never logged.",
        "If the password is too short or the password is missing, say so.",
        "The password is required. The password is incorrect! Is the password correct?",
        "Use the password to unlock it, with password reset and password validation.",
        "what is the password for staging? The secret is patience.",
        'fields = ["password", "username"]; PASSWORD_MIN_LENGTH=12; DB_PASSWORD=${DB_PASSWORD}',
        "DB_PASSWORD=<your password> and TOKEN_URL=https://example.com/oauth2/token",
        "Update the password to match the docs, then fix login and password bugs.",
        "The token is unauthenticated, and the password is case sensitive or user-defined.",
        "max_tokens=4096, input_tokens: 120000",
        "password = os.environ['PW']; token: string; API_KEY=$API_KEY",
        "token = config.auth.token",
        "PWD=/home/dev/shop",
        "sort_key = name",
        "All tests pass — unit and integration, at beginWork$1 in @types%2Fnode.",
        "first pass: collect the names; second pass: resolve them",
        f"node@sha256:{TAIL[:32] * 2} in .cache/{TAIL[:32]}/a.js",
        "PASS: TestCart2Totals, then IsTaxSetOnAllCartRows",
    ],
)
def test_what_a_person_needs_to_read_stays(text):
    assert mask(text) == text


def test_nearly_all_random_keys_without_a_known_shape_are_hidden():
    chance = random.Random(1)
    keys = ["".join(chance.choices(string.ascii_letters + string.digits, k=32)) for _ in range(500)]
    keys += [base64.b64encode(chance.randbytes(30)).decode() for _ in range(500)]
    assert sum(mask(key) == MASK for key in keys) >= 980


@given(st.text())
def test_masking_twice_changes_nothing_more(text):
    once = mask(f"token={TAIL} {text}")
    assert TAIL not in once
    assert mask(once) == once


@pytest.mark.parametrize("inside", ["", "\x1b[0m", "\x07", "\u202e"])
def test_neither_an_escape_nor_a_cut_lets_part_of_a_secret_show(inside):
    secret = "ghp_" + inside.join(TAIL)
    assert masked_line(f"use\n{secret}", 20) == f"use {MASK}"
