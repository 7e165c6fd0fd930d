"""Recognises credentials, by their shape or by the name that they are stored under, and removes them from text."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

REDACTED = "[redacted]"

# Lengths, in characters.
SHORTEST_PASSWORD = 8
_SHORTEST_KEY = 16  # under a name that says that it is one
_SHORTEST_WITHOUT_DIGITS = 19  # the same, for a key of letters alone
SHORTEST_UNNAMED = 20  # with nothing but its own look to give it away
_NEARBY = 80  # how far a name, a placeholder's telltale word or a value after its name is looked for
_LONGEST_URL = 200
_FEWEST_DISTINCT = 8  # a real key has many different characters
_LETTERS_PER_CHANGE_OF_CASE = 6  # at most, in a random key. A name in camel case has longer words

# What follows `-----BEGIN`. It goes inside another pattern, so it sets its own flag.
_PRIVATE_KEY = r"""(?x:
    [A-Z\ ]{1,20} KEY----- (?<=PRIVATE\ KEY-----)     # ` RSA PRIVATE KEY-----`
    (?> [\w+/=\s] | \\[nr] ){60,}+                    # Base64, with real or escaped line breaks
)"""
# What a credential is, the prefixes that it starts with, and the pattern of the rest.
_SHAPES = (
    ("an Anthropic key", "sk-ant-", r"[\w-]{24,}"),
    ("an OpenRouter key", "sk-or-", r"[\w-]{24,}"),
    ("an OpenAI key", "sk-proj- sk-svcacct- sk-admin-", r"[\w-]{24,}"),
    ("an API key", "sk-", r"[A-Za-z0-9]{32,}"),
    ("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{30,}"),
    ("a GitHub token", "github_pat_", r"\w{40,}"),
    ("a GitLab token", "glpat-", r"[\w-]{20,}"),
    ("an AWS access key", "AKIA ASIA", r"[A-Z0-9]{16}\b"),
    ("a Google API key", "AIza", r"[\w-]{35}"),
    ("a Google OAuth secret", "GOCSPX-", r"[\w-]{24,}"),
    ("a Slack token", "xoxb- xoxp- xoxa- xoxs- xapp-", r"\d[\w-]{20,}"),
    ("a Slack webhook", "hooks.slack.com/services/", r"T\w{8,12}/B\w{8,12}/\w{20,}"),
    ("a Stripe key", "sk_live_ rk_live_", r"[A-Za-z0-9]{20,}"),
    ("an npm token", "npm_", r"[A-Za-z0-9]{36,}"),
    ("a PyPI token", "pypi-AgE", r"[\w-]{40,}"),
    ("a Hugging Face token", "hf_", r"[A-Za-z0-9]{30,}"),
    ("a Groq key", "gsk_", r"[A-Za-z0-9]{40,}"),
    ("an xAI key", "xai-", r"[A-Za-z0-9]{40,}"),
    ("a Perplexity key", "pplx-", r"[A-Za-z0-9]{40,}"),
    ("a Tavily key", "tvly-dev- tvly-prod- tvly-", r"[A-Za-z0-9]{24,}"),
    ("a Context7 key", "ctx7sk-", r"[0-9a-f-]{32,}"),
    ("a Linear key", "lin_api_", r"[A-Za-z0-9]{32,}"),
    ("a Notion token", "ntn_", r"[A-Za-z0-9]{40,}"),
    ("a Figma token", "figd_", r"[\w-]{32,}"),
    ("a Supabase token", "sbp_ sb_secret_", r"[\w-]{30,}"),
    ("a Sentry token", "sntrys_ sntryu_", r"[\w+/=]{40,}"),
    ("an Atlassian token", "ATATT3", r"[\w=-]{60,}"),
    ("a DigitalOcean token", "dop_v1_", r"[0-9a-f]{64}"),
    ("a SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    ("a private key", "-----BEGIN", _PRIVATE_KEY),
)
# The last words of a name that holds a credential, such as `api key` of `STRIPE_API_KEY`.
_NAMES = (
    r"(?:api|access|secret|private|license|auth|app|master|service|role|account|subscription) ?key"
    r"|secret|token|pass(?:word|wd|phrase)?|pwd|pat|credentials?|auth(?:orization)?|cookie"
)
# Any other key is a credential, unless it names something or is meant to be seen.
_OPEN_KEYS = r"\b(?:project|issue|space|cache|state|sort|partition|primary|object|gpg|signing|site|client|posthog) key"
_PLACEHOLDER = r"""(?x)
      your | example | sample | dummy | fake | placeholder
    | change.?(?:me|this|it) | replace | insert | redacted | todo
    | xxxx | \*\*\* | \.\.\. | …
    | [_-]here                                                  # put_key_here
    | 123456 | abcdef | 000000
    | (?<![a-z0-9]) (?:test|demo|mock|dev|local|my|not) [_-]    # test-key, but not latest-key
"""
_REFERENCE = r"""(?x)
      \$[{(] | ^\$\w+\Z | \$[A-Z_]{3} | \$env:      # ${KEY}, $(pass show key), $KEY, $env:KEY
    | \{(?:env|file): | \{\{ | %[A-Z_]++%           # {env:KEY}, {{ key }}, %KEY%
    | ^[<\[{]                                       # <key>
    | ^(?:op|vault|env|file|keyring):               # op://team/key
"""
_NO_CREDENTIAL = r"""(?x)
      \s                                            # several words
    | ^(?: [~.]*+ [/\\] [a-z.] | - )                # ~/.keys, --flag
    | ^\w++://                                      # https://a.example
    | ^[A-Za-z]:[\\/]                               # C:/keys
    | \.(?:json|pem|txt|key|ya?ml)\Z                # key.pem
    | ^[A-Z]++ (?>_[A-Z0-9]++)++ \Z                 # OTHER_VARIABLE
    | ^[a-z]{,12}\Z                                 # required
    | ^[\w.]++ [(\[]                                # settings.get(
    | ^(?:process\.env|os\.environ)                 # process.env.KEY
    | ^[a-z]{3,}+ (?:[:/][\w.-]++){2}               # projects/acme/secrets
"""
WORD = r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*"  # `API` and `Key2` in `APIKey2`
# The words that a credential's name may end in. Finding these is far quicker than trying `_NAMES` everywhere.
_ENDINGS = "key secret token password passwd passphrase pass pwd pat credentials credential authorization auth cookie"
# What follows a name on one line, as in `KEY2=value` or `"Authorization": "Bearer value"`.
_ASSIGNED = r"""(?x)
    (?P<number>\d?) ["']?                                               # the end of the name
    (?P<sign> [ ]?=[ ]? | :[ ]? | [ ] | ,\s{0,40}+(?=["']) ) ["']?      # a comma as in `"--token", "value"`
    (?: (?:Bearer|Basic|[Tt]oken) [ ] )?
    (?P<value> [^\s"'`&;,)=\\]{8,4096}+ ={,2} )                         # with any padding of Base64
"""
# What follows a name in code, wherever a formatter breaks the lines: `: str = (⏎ "first half"⏎ "second half"⏎)`.
_WRAPPED = r"""(?x)
    \d? ["']? \]? \ ?                                           # the end of the name
    (?: :\ [\w.\[\]|\ ]{1,40}?\ = | => | := | [=:,(] | \\ )     # the sign, perhaps after a type
    (?: (?P<strings>
            (?> (?> [\s(+\\] | (?:\#|//)[^\n]{0,200}+\n ){0,200}+       # space, `(`, `+`, `\` and comments
                [a-z]{0,2}+ (?P<quote>["'`]{1,3}+)                      # an opening quote, such as `r"`
                \s{0,80}+ [^\s"'`]{1,4096}+ \s{0,80}+                   # one piece of the secret
                (?P=quote)
            ){1,50}+
        )
      | [\ >|\\-]{0,4}+ \r?\n [\ \t]{0,80}+ (?P<word> [^\s"'`]{8,4096}+ )      # or a bare word, as in YAML or a shell
    )
"""
# `curl -u name:password`
_USER_OPTION = r""" (?:-u|--user) ["']?[\w.@+-]{1,200}+:([^\s"'`)]{1,400}+)"""
# `postgres://name:password@host`
_URL_PASSWORD = r"""(?x)
    :// (?P<user> [^\s/:"']{0,200}+ ) :                 # which may be an email address
    (?P<value>
        [^\s/@"']{1,400}+
        (?> @ [^\s/@"'=,]{0,400}+ (?=@) ){0,9}+         # up to the last `@`, but not into a query or a list of hosts
    )
    @ (?P<host> \[[\w:.]*+\] | [\w.-]*+ )
"""
_URL_TOKEN = r"://([\w-]{20,400}+)(?::(?:x-oauth-basic)?)?@[\w-]++\."  # `https://TOKEN@github.com`
# Addresses whose path is all that it takes to use them.
_URL_PATH_TOKEN = r"""(?x)
      :// [^\s"'?#]{0,200}?                                 # https://a.example/webhooks/123/TOKEN
      (?: /services/T\w++/B\w++ | /webhooks?(?:/\d++)? | /mcp/s | /(?:token|key|secret) )
      / ([\w-]{20,400}+)
    | :// [\w.-]{0,200}+ /bot\d++: ([\w-]{30,400}+)         # https://a.example/bot123:TOKEN
"""
# program -> the option that is followed by a password
PASSWORD_OPTIONS = {
    "mysql": "-p",
    "mariadb": "-p",
    "sshpass": "-p ?",
    "mongo": "-p ",
    " login ": "-p ",
    "redis-cli": "-a ",
}
# ` -u name ` and `WORD` in `mysql -u name -pWORD`
_UP_TO_AN_OPTION = r"[^\n;|&]{0,300}?(?<!\S)"
_OPTION_VALUE = r"""["']?([^\s"'`):]{8,400}+)"""
_WEAK_PASSWORD = r"""(?ix)
      passw | secret | admin | postgres | root
    | ^[a-z]++123\Z                                 # welcome123
"""
# A long word with a digit, a small letter and a capital, such as `k3J9x0qLm2Zp`.
_MIXED = r"""(?x)
    (?<![\w-])
    (?=[\w-]*\d) (?=[\w-]*[a-z]) (?=[\w-]*[A-Z])
    [\w-]{12,400}+
"""
# Words joined by `_`, `.` or `-`, such as `prod-api-key-2024`.
_JOINED_WORDS = r"[a-z]++\d{0,4}(?>[_.-](?:[a-z]++\d{0,4}|\d{1,4}))++"


class Secret(NamedTuple):
    value: str
    kind: str  # such as "a GitHub token"
    name: str = ""  # the variable, header or option that holds it


def find_by_shape(text: str) -> Iterator[tuple[int, Secret]]:
    """Credentials that their issuer's format gives away, each with its offset."""
    taken: set[int] = set()
    for kind, match in _shape_matches(text):
        after_prefix = match[1]
        if match.start() in taken or _is_placeholder(after_prefix[:_NEARBY]):
            continue
        if len(set(after_prefix)) >= _FEWEST_DISTINCT:
            taken.add(match.start())
            yield match.start(), Secret(match[0], kind)


def find_by_name(name: str, value: str) -> Iterator[Secret]:
    """Values that their context marks as secret: the name of `value`, or a name, option or URL inside it."""
    if is_secret_name(name):
        bare = re.sub(r"(?i)^(?:bearer|basic|token) +", "", value.strip())
        if reference := re.fullmatch(r"\$\{(?P<name>\w+):-(?P<default>[^{}]+)\}", bare):  # ${NAME:-default}
            yield Secret(reference["default"], "a credential", reference["name"])
        else:
            yield Secret(bare, "a credential", name)
    option, _, setting = value.partition("=")
    if option.startswith("--") and " " not in value and is_secret_name(option):  # its value may hold any character
        yield Secret(setting.strip("\"'"), "a credential", option.removeprefix("--"))
    else:
        yield from _in_assignments(value)
    if "curl " in value:
        for match in re.finditer(_USER_OPTION, value):
            yield Secret(match[1], "a password", "password")
    if "://" in value:
        yield from _in_urls(value)
    for program, flag in PASSWORD_OPTIONS.items():
        if program in value:
            for match in re.finditer(program + _UP_TO_AN_OPTION + flag + _OPTION_VALUE, value):
                yield Secret(match[1], "a password", "password")


def _in_assignments(text: str) -> Iterator[Secret]:
    """Such as `TOKEN=value`, `"token": "value"` and `--token value`."""
    position = 0
    for end in _name_ends(text):
        if end < position:  # inside the last secret
            continue
        match = re.compile(_ASSIGNED).match(text, end)
        if not match:
            continue
        name = _name_before(text, end) + match["number"]
        assigns = match["sign"].strip() in ("=", ":") or name.startswith("--")
        if assigns and is_secret_name(name):
            position = match.end()
            yield Secret(match["value"], "a credential", name.lstrip("-"))


def _name_before(text: str, end: int) -> str:
    return re.split(r"[^\w-]", text[max(end - _NEARBY, 0) : end])[-1]


def _in_urls(value: str) -> Iterator[Secret]:
    if "@" in value:
        for match in re.finditer(_URL_PASSWORD, value):
            if _is_remote(match["host"].lower()):
                yield Secret(match["value"], "a password", "password")
        for match in re.finditer(_URL_TOKEN, value):
            yield Secret(match[1], "a credential")
    if any(word in value for word in ("/services/", "/webhook", "/mcp/s/", "/token/", "/key/", "/secret/", "/bot")):
        for match in re.finditer(_URL_PATH_TOKEN, value):
            yield Secret(match[1] or match[2], "a credential")


def _is_remote(host: str) -> bool:
    """A name without a dot is `localhost`, or a container beside this one."""
    if host.startswith("["):
        return host not in ("[::1]", "[::]")
    if host == "host.docker.internal" or re.fullmatch(r"127[.\d]++", host):
        return False
    return "." in host


def _name_ends(text: str) -> list[int]:
    """The offsets just after each word, such as `token`, that may end a credential's name."""
    ends = []
    for _, end in occurrences(text, _ENDINGS.split()):
        if end < len(text) and text[end] in "\"'=: 0123456789":
            ends.append(end)
    return sorted(ends)


def occurrences(text: str, words: Iterable[str]) -> Iterator[tuple[int, int]]:
    """Where each of some lower-case words occurs, in any case. Far quicker than a pattern of alternatives."""
    lower = text.encode("ascii", "replace").decode().lower()  # of the same length, which `lower` alone is not
    for word in words:
        start = lower.find(word)
        while start >= 0:
            yield start, start + len(word)
            start = lower.find(word, start + len(word))


def in_source(text: str) -> Iterator[str]:
    """The secrets in a file's text, and any word like a password in a URL's path or soon after one such as `token`."""
    yield from (secret.value for secret in find_by_name("", text) if looks_real(secret))
    yield from _wrapped(text)
    for _, start in occurrences(text, ("://", "token", "secret", "passw", "key", "bearer")):
        rest_of_line = text[start : start + _LONGEST_URL].partition("\n")[0]
        if text.endswith("://", 0, start):
            url = rest_of_line.partition(" ")[0]
            stretch = url.partition("/")[2]  # without the host
        else:
            stretch = rest_of_line[:_NEARBY]
        if stretch.islower() or not re.search(r"\d", stretch):
            continue
        for word in re.findall(_MIXED, stretch):
            if word.count("-") + word.count("_") < 2:  # with more, it is a name such as `My-App-v2`
                yield word


def _wrapped(text: str) -> Iterator[str]:
    """Each piece of a secret that stands apart from its name. A quoted line shows only one of them."""
    for _, end in occurrences(text, _ENDINGS.split()):
        if text[end : end + 1].isalpha():  # only the start of a word, such as `keyboard`
            continue
        match = re.compile(_WRAPPED).match(text, end)
        if not match:
            continue
        name = _name_before(text, end)
        pieces = [match["word"]] if match["word"] else re.findall(r"""["'`]\s*+([^\s"'`]{4,}+)""", match["strings"])
        if is_secret_name(name) and looks_real(Secret("".join(pieces), "a credential", name)):
            yield from pieces


def redact(text: str, known: Iterable[str] = ()) -> str:
    """`text` without the `known` values, and without anything shaped like a credential."""
    present = [value for value in known if value and value in text]
    for value in sorted(present, key=lambda value: (-len(value), value)):  # the longest first: it may hold another
        text = text.replace(value, REDACTED)
    pieces, position = [], 0
    for start, end in sorted(match.span() for _, match in _shape_matches(text)):
        if start >= position:
            pieces += [text[position:start], REDACTED]
        position = max(position, end)
    text = "".join(pieces) + text[position:]
    if "@" in text and "://" in text:
        text = re.sub(_URL_PASSWORD, _without_password, text)
    return text


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """Whether a name's last words say that it holds a credential: `apiKey` does, `TOKEN_URL` does not."""
    if not name.lower().rstrip("0123456789").endswith(tuple(_ENDINGS.split())):
        return False
    words = " ".join(re.findall(WORD, name[-_NEARBY:])).lower().rstrip("0123456789")
    if re.search(rf"\b(?:public|publishable|anon|page|csrf)\b|{_OPEN_KEYS}", words):
        return False
    return bool(re.search(rf"(?:\b(?:{_NAMES}|key)|password|token|secret)\Z", words))


def looks_real(secret: Secret) -> bool:
    """Whether a value is random enough to be worth an error."""
    value = secret.value
    if not is_literal(value):
        return False
    has_digit_and_letter = bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))
    if re.search("(?i)pass|pwd", secret.name):
        return has_digit_and_letter and not re.search(_WEAK_PASSWORD, value)
    if len(value) < _SHORTEST_KEY or re.fullmatch(_JOINED_WORDS, value):
        return False
    if has_digit_and_letter:
        return True
    changes_of_case = len(re.findall("[a-z][A-Z]", value))
    return len(value) >= _SHORTEST_WITHOUT_DIGITS and changes_of_case >= len(value) / _LETTERS_PER_CHANGE_OF_CASE


def is_literal(value: str) -> bool:
    """Whether a value is neither a reference, a placeholder, a path, a variable's name nor one plain word."""
    if len(value) < SHORTEST_PASSWORD or re.search(_REFERENCE, value) or _is_placeholder(value):
        return False
    return not re.search(_NO_CREDENTIAL, value)


def _is_placeholder(value: str) -> bool:
    return bool(re.search(_PLACEHOLDER, value.lower()))


def _without_password(match: re.Match[str]) -> str:
    if re.search(_REFERENCE, match["value"]):
        return match[0]
    return f"://{match['user']}:{REDACTED}@{match['host']}"


def _shape_matches(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """A search for the prefix comes first: most texts then need no pattern compiled."""
    if len(text) < SHORTEST_UNNAMED:
        return
    for kind, prefixes, rest in _SHAPES:
        for prefix in prefixes.split():
            if prefix in text:
                for match in _shape(prefix, rest).finditer(text):
                    yield kind, match


@cache
def _shape(prefix: str, rest: str) -> re.Pattern[str]:
    # The prefix comes first, and the look back after it, since that makes the search quick.
    start = re.escape(prefix)
    starts_a_word = f"(?<![A-Za-z0-9]{start})"  # unlike `sk-` in `task-`
    follows_an_escape = rf"(?<=\\[nt]{start})"  # the `n` of `\nsk-` is no part of a word
    return re.compile(f"{start}(?:{starts_a_word}|{follows_an_escape})({rest})", re.ASCII)
