"""Tells a credential from a placeholder, in one file's text. Every pattern is bounded, so time is linear."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import groupby
from typing import NamedTuple

from grading.code.masking import SHORTEST


class Hit(NamedTuple):
    offset: int
    kind: str
    value: str
    sure: bool = True


# What a vendor's token holds, and the detect-secrets rule that confirms it. Importing that library takes
# longer than a whole clean scan, so a rule is loaded only once its marker is seen.
VENDORS = {
    "AKIA|ASIA|ABIA|ACCA": "aws.AWSKeyDetector",
    "AccountKey=": "azure_storage_key.AzureStorageKeyDetector",
    "ghp_|gho_|ghu_|ghs_|ghr_": "github_token.GitHubTokenDetector",
    "glpat-|gldt-|glrt-": "gitlab_token.GitLabTokenDetector",
    "eyJ": "jwt.JwtTokenDetector",
    "pypi-AgE": "pypi_token.PypiTokenDetector",
    r"SG\.": "sendgrid.SendGridDetector",
    r"xox|https://hooks\.slack": "slack.SlackDetector",
    "sq0csp-": "square_oauth.SquareOAuthDetector",
    "sk_live_|rk_live_": "stripe.StripeDetector",
}
# Newer prefixes, for which that library has no rule.
PREFIXES = "sk-|github_pat_|AIza|hf_|npm_|gsk_|whsec_|sk_test_|dop_v1_|shpat_"
TOKEN = re.compile(rf"(?:{'|'.join(VENDORS)}|{PREFIXES})[\w+/=.-]{{16,2000}}", re.ASCII)
PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----((?:(?!-----).){40,8000}+)", re.DOTALL)
KEY_LINE = re.compile(r"(?<!\\)[A-Za-z0-9+/=]{16,}")
URL_PASSWORD = re.compile(r"://[^\s:/@]{0,80}+:([^\s/@'\"]{8,200}+)@([\w.-]{1,200})")
# Whoever reads it could act as the candidate. A clone holds it by our doing, so it is masked and no more.
OWN_LINK, PRIVATE_LINK = "their private link", re.compile(r"/c/([0-9a-f]{40})/")
AUTHORIZATION = re.compile(r"(?:Bearer|Basic|Token) ([\w+/=.~-]{16,2000})")
LITERAL = r"""(?:"[^"\n]{1,500}+"|'[^'\n]{1,500}+'|`[^`\n]{1,500}+`)"""
ASSIGNMENT = re.compile(
    rf"""(?=[ktspcawdKTSPCAWD])(?i:key|token|secret|pass|pwd|credential|auth|webhook|dsn)\w{{0,24}}+
    ["'\])]{{0,2}}+ (?::\ ?(?:str|string|bytes|Final(?:\[str\])?)(?=\ ?=))?
    [ \t]{{0,40}}+ (?P<sign>:=|=>|={{1,3}}|!==?|[:,>]|\|\||\?\?|or\b)
    (?: [\s(\\]{{0,40}}+ b? (?P<quoted>{LITERAL}(?:[\s+\\]{{1,40}}+{LITERAL}){{0,8}})
      | [ \t]{{0,40}}+ -? (?P<bare>[^\s"'`,;<()\[\]{{}}]{{8,500}}+) (?![(\[]) )""",
    re.VERBOSE,
)
WRAPPING = re.compile(r"^\$\{\w+:?[-=]|\}$|&\w+=.*")  # a shell default, or the rest of a query
NAME_BEGINS, NAME_ENDS = re.compile(r"[^\w-]"), re.compile(r"\W")
NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
PASSWORD_NAMES = {"password", "passwd", "pass", "passphrase", "pwd", "secret", "pgpassword"}
TOKEN_NAMES = {
    "token",
    "apikey",
    "secretkey",
    "authtoken",
    "credential",
    "credentials",
    "auth",
    "webhook",
    "dsn",
}
# A retry's key is called "key" too, so that word needs another beside it, and none of these.
HARMLESS_NAMES = {
    *(
        "public",
        "publishable",
        "retry",
        "idempotency",
        "cache",
        "primary",
        "sample",
        "example",
        "dummy",
        "fake",
    ),
    *("hash", "hashed", "sha", "digest", "checksum", "fingerprint", "file", "path", "dir", "name", "header"),
    *("id", "pattern", "regex", "re", "chars", "alphabet", "prefix", "long", "context", "order", "request"),
}
PLACEHOLDER = re.compile(
    r"example|change.?(?:me|this|it)|placeholder|replace|redacted|insecure|dummy|sample|x{5}|\*{3}|\.{3}|0{8}"
    r"|123456|abcdef|not.?(?:a.?)?(?:real|secret)|[<{…]|^[$%]|\$\(",
    re.IGNORECASE,
)
PLACEHOLDER_WORDS = {
    *(
        "your",
        "my",
        "here",
        "todo",
        "fake",
        "test",
        "testing",
        "dev",
        "development",
        "local",
        "demo",
        "default",
    ),
    *("insert", "put", "paste", "mock", "env", "environ", "none", "unset", "wrong", "invalid"),
}
LOCAL_HOST = re.compile(r"localhost|127\.0\.0\.1|[\w-]+")
CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".java", ".go", ".rb", ".pl", ".php", ".rs")


def hits(path: str, text: str) -> Iterator[Hit]:
    yield from _vendor_tokens(text)
    yield from _private_keys(text)
    yield from _url_passwords(text)
    yield from _authorizations(text)
    yield from (Hit(match.start(), OWN_LINK, match[1], sure=False) for match in PRIVATE_LINK.finditer(text))
    yield from _assignments(text, in_code=path.endswith(CODE))


def _vendor_tokens(text: str) -> Iterator[Hit]:
    for match in TOKEN.finditer(text):
        before = text[max(match.start() - 3, 0) : match.start()]
        inside_word = re.fullmatch(r"[A-Za-z0-9+/]", before[-1:]) and before != "://"
        if not inside_word and not _is_made_up(match[0]) and (kind := _vendor(match[0])):
            yield Hit(match.start(), kind, match[0].rstrip("."))


def _vendor(token: str) -> str | None:
    for markers, detector in VENDORS.items():
        if re.match(markers, token):
            kind, patterns = _rule(detector)
            if any(pattern.match(token) for pattern in patterns):
                return kind
            break
    return "API token" if re.match(r"\w{2,10}[-_]|AIza", token) and _is_random(token) else None


@cache
def _rule(detector: str) -> tuple[str, list[re.Pattern[str]]]:
    """Only the patterns are taken: the detectors' own checks call their vendors over the network."""
    module, name = detector.split(".")
    plugin = getattr(import_module(f"detect_secrets.plugins.{module}"), name)
    return plugin.secret_type, list(plugin.denylist)


def _private_keys(text: str) -> Iterator[Hit]:
    for match in PRIVATE_KEY.finditer(text):
        if not text[max(match.start() - 20, 0) : match.start()].count("END "):
            lines = KEY_LINE.findall(match[1])
            if any(_is_random(line) for line in lines):
                yield from (Hit(match.start(), "private key", line) for line in lines)


def _url_passwords(text: str) -> Iterator[Hit]:
    for match in URL_PASSWORD.finditer(text):
        password, host = match.groups()
        if _is_random(password) or (_is_password(password) and not LOCAL_HOST.fullmatch(host)):
            yield Hit(match.start(), "password in a URL", password)


def _authorizations(text: str) -> Iterator[Hit]:
    for match in AUTHORIZATION.finditer(text):
        if _is_random(match[1]):
            yield Hit(match.start(), "authorization header", match[1])


def _assignments(text: str, *, in_code: bool) -> Iterator[Hit]:
    for match in ASSIGNMENT.finditer(text):
        if not _may_name_a_secret(name := _name_at(text, match.start())):
            continue
        if match["bare"] and (match["sign"] in (",", "or") or (in_code and not _is_random(match["bare"]))):
            continue
        value = match["bare"] or "".join(part[1:-1] for part in re.findall(LITERAL, match["quoted"]))
        value = WRAPPING.sub("", value)
        if len(value) < SHORTEST or not (_is_random(value) or _is_password(value)):
            continue
        if hit := _judge(match.start(), name, value):
            yield hit


def _name_at(text: str, offset: int) -> list[str]:
    backwards = text[max(offset - 40, 0) : offset][::-1]
    before = NAME_BEGINS.split(backwards, maxsplit=1)[0][::-1]
    after = NAME_ENDS.split(text[offset : offset + 40], maxsplit=1)[0]
    return [word.lower() for word in NAME_WORD.findall(before + after)]


def _may_name_a_secret(name: list[str]) -> bool:
    words = set(name)
    is_a_kind_of_key = len(words) > 1 and ("key" in words or "keys" in words)
    is_telling = is_a_kind_of_key or words & PASSWORD_NAMES or words & TOKEN_NAMES
    return bool(is_telling) and not words & HARMLESS_NAMES


def _judge(offset: int, name: list[str], value: str) -> Hit | None:
    words = set(name)
    if value.startswith(("/", "./", "~/", "sha256-", "sha512-")):
        return None
    if _is_random(value):
        secret = max(re.split(r"[/@]", value), key=len) if "://" in value else value
        return Hit(offset, "key or token", secret)
    if "://" in value or name == ["pass"]:
        return None
    if words & PASSWORD_NAMES:
        return Hit(offset, "password", value)
    if words & TOKEN_NAMES or words >= {"api", "key"}:
        return Hit(offset, "key or token", value, sure=len(value) >= 16)
    return None


def _is_made_up(value: str) -> bool:
    return bool(PLACEHOLDER.search(value))


def _is_random(value: str) -> bool:
    """Whether a long stretch of it hops between digits, capitals and small letters as no word does."""
    if _is_made_up(value):
        return False
    for stretch in re.findall(r"[A-Za-z0-9+/_-]{16,}", value):
        letters = re.sub(r"[A-Z]?[a-z]{3,}[/_-]|[A-Z]{3,}_|[+/_-]", "", stretch)
        hops = sum(1 for _ in groupby(letters, key=lambda letter: (letter.isdigit(), letter.isupper())))
        share = 0.25 if len(re.findall(r"\d+", letters)) >= 3 else 0.5
        if len(letters) >= 16 and len(set(letters)) >= 8 and hops >= len(letters) * share:
            return True
    return False


def _is_password(value: str) -> bool:
    """Whether a person could have chosen it to keep others out, and not to fill a gap."""
    words = {word.lower() for word in NAME_WORD.findall(value)}
    if " " in value or _is_made_up(value) or words & PLACEHOLDER_WORDS:
        return False
    return bool(words) and bool(re.search(r"\d", value.replace("123", ""))) and not value.isupper()
