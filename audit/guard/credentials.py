"""Finding keys, tokens and passwords in text, and telling them from placeholders.

Each pattern starts with a literal, which the regular expression engine can skip ahead to. What
must not come before the literal is checked afterwards. Nothing is flagged for entropy alone, so
hashes are never findings.
"""

import re
from collections.abc import Iterator
from string import ascii_letters, digits

from audit.guard.blob import Blob, byte_mask
from audit.guard.rules import Hit, Rule

Located = Iterator[tuple[int, Hit]]

# Keys that name their issuer: the common start, then each issuer's prefix and the key's body.
_ISSUED = {
    b"sk-": (
        ("an Anthropic key", rb"sk-ant-(?:[a-z]+\d\d-)?([\w-]{32,})"),
        ("an OpenRouter key", rb"sk-or-(?:v1-)?([A-Za-z0-9]{32,})"),
        ("an OpenAI key", rb"sk-(?:proj|svcacct|admin|None)-([\w-]{32,})"),
        ("an OpenAI or DeepSeek key", rb"sk-(?!1234|0123|abcd)([A-Za-z0-9]{32,})"),
    ),
    b"AIza": (("a Google API key", rb"AIza([\w-]{35})"),),
    b"AQ.A": (("a Google API key", rb"AQ\.(A[\w-]{40,})"),),
    b"GOCSPX-": (("a Google client secret", rb"GOCSPX-([\w-]{28})"),),
    b"gsk_": (("a Groq key", rb"gsk_([A-Za-z0-9]{40,})"),),
    b"xai-": (("an xAI key", rb"xai-([A-Za-z0-9]{40,})"),),
    b"pplx-": (("a Perplexity key", rb"pplx-([A-Za-z0-9]{40,})"),),
    b"r8_": (("a Replicate token", rb"r8_([A-Za-z0-9]{37,40})"),),
    b"nvapi-": (("an NVIDIA key", rb"nvapi-([\w-]{60,})"),),
    b"tgp_v1_": (("a Together key", rb"tgp_v1_([\w-]{40,})"),),
    b"hf_": (("a Hugging Face token", rb"hf_([A-Za-z0-9]{30,40})"),),
    b"wandb_v1_": (("a Weights & Biases key", rb"wandb_v1_(\w{40,})"),),
    b"gh[pousr]_": (
        ("a GitHub token", rb"gh[pousr]_([A-Za-z0-9]{36,})"),
        ("a GitHub app's token", rb"ghs_\d+_(ey[\w-]{10,}\.[\w-]{10,}\.[\w-]{20,})"),
    ),
    b"github_pat_": (("a GitHub token", rb"github_pat_(\w{40,})"),),
    b"glpat-": (("a GitLab token", rb"glpat-([\w-]{20,})"),),
    b"AKIA": (("an AWS access key", rb"AKIA([A-Z0-9]{16})"),),
    b"ASIA": (("an AWS access key", rb"ASIA([A-Z0-9]{16})"),),
    b"ABSK": (("an Amazon Bedrock key", rb"ABSK([A-Za-z0-9+/]{109,})"),),
    b"bedrock-api-key-": (("an Amazon Bedrock key", rb"bedrock-api-key-([A-Za-z0-9+/]{200,})"),),
    b"csk-": (("a Cerebras key", rb"csk-([a-z0-9]{40,})"),),
    b"fw_": (("a Fireworks key", rb"fw_(?=[a-z0-9]*[A-Z])(?=[A-Za-z]*\d)([A-Za-z0-9]{22,24})"),),
    b"lsv2_": (("a LangSmith key", rb"lsv2_(?:pt|sk)_([0-9a-f]{32}_[0-9a-f]{10})"),),
    b"KGAT_": (("a Kaggle token", rb"KGAT_([A-Za-z0-9]{32,})"),),
    b"xox": (("a Slack token", rb"xox[abpr]-\d{6,}-([A-Za-z0-9-]{20,})"),),
    b"pypi-AgE": (("a PyPI token", rb"pypi-AgE([\w-]{50,})"),),
}
_KEY_BYTES = byte_mask((ascii_letters + digits + "_-.+/").encode())
_SHORTEST_KEY = b"\1" * 20
_IN_A_WORD = re.compile(rb"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-F]{2})(?<!\[\dm)(?<!\d\dm)")

# Keys that are known only by what they are called. These are matched in lower case.
_ASSIGNED = rb"""[\\"'\]]{0,4}(?:: ?str)?[ \t]{0,20}(?:[:=,]|=>|:=)?[ \t]{0,20}[\\"']{0,4}"""
_NAMED = (
    (
        "a Weights & Biases key",
        rb"wandb(?:[_.-]?(?:api[_-]?)?(?:key|token)%s|\.login\((?:\s*key)?\s*%s"
        rb"| login (?:--\w+ )*|\.ai\s+(?:login \S+\s+)?password )(?:local-)?([0-9a-f]{40})\b"
        % (_ASSIGNED, _ASSIGNED),
    ),
    (
        "an AWS-style secret key",
        rb"secret[_ -]?(?:access[_ -]?)?key%s([a-z0-9/+]{40})(?![\w/+=])" % _ASSIGNED,
    ),
    (
        "an API key",
        rb"api[_-]?key%s(?<![a-z_])((?:[a-z]q\.|[0-9a-f]{32}\.)?[a-z0-9][\w-]{23,200}(?<=[\w.-]{28}))(?![\w(./+=-])"
        % _ASSIGNED,
    ),
)
_NAMED_PATTERNS = [(what, re.split(rb"\W", each)[0], re.compile(each)) for what, each in _NAMED]

_PRIVATE_KEY = re.compile(
    rb"PRIVATE KEY(?: BLOCK)?-----(?:\\+[nr]|[\s\"'+,#>]|[A-Z][\w-]+: [^\n\\]{1,80}){1,200}+"
    rb"([A-Za-z0-9+/]{40,}+)(?!\.\.\.)"
    rb"|Private-Lines: \d+(?:\\[nr]|\s)+([A-Za-z0-9+/]{40,})"
)
_AGE_KEY = re.compile(rb"AGE-SECRET-KEY-1([A-Z0-9]{58})")
# PKCS #8, PKCS #1 and SEC 1: a sequence, a version, and then an algorithm, modulus or scalar.
_DER_KEY = re.compile(
    rb"\x30(?:[\x20-\x7f]|\x81.|\x82..)\x02\x01"
    rb"(?:\0\x30.\x06.(?:\x2a\x86\x48|\x2b\x65)|\0\x02(?:\x81.|\x82..)\0|\x01\x04[\x20\x30\x42])",
    re.DOTALL,
)
_URL_PASSWORD = re.compile(
    rb"://(?<=[a-z0-9]://)([\w.%+~@-]{0,100}):(?!\d+,|pserver:)"
    rb"([!$%&*+,.:;=^~\w@()-]{3,200})@([\w\[][\w.-]*)"
)

_FILLER = re.compile(
    rb"(?i)example|placeholder|redacted|your[_-]?(?:api|key|token|secret|pass)|changeme"
    rb"|x{6}|0{12}|\*\*\*|\.\.\."
)
_STAND_IN_WORDS = frozenset(
    b"a access admin an and api app auth bad bar baz change changeit client credential credentials"
    b" database db default demo dev do dummy empty enter fake false fill fixme foo foobar goes"
    b" guest here hidden host in insert invalid is it key keys local login long masked me my mysql"
    b" name new nil no none not null oauth off old on or p pass passphrase passwd password paste"
    b" pat personal please postgres proxy put pw pwd qux random real replace required root sample"
    b" secret secure set sk some spam string strong super tbd test testing the this tiger to todo"
    b" token true unset use user username value very with word wrong x xx xxx yes you your yyy"
    b" abc basic eggs ham repo ss xyz".split()
)
_STAND_IN = re.compile(rb"(?:%s)+" % b"|".join(sorted(_STAND_IN_WORDS)))
_TEMPLATE = re.compile(rb"^[$<\[{(%]|[$%][({]|\{\{|^(?:op|vault|ssm|secret)://|^encrypted:|^ENC\[")

_ENV_NAME = re.compile(r"(?i)(?:^|/)(?:\.env(?:rc|[.-][\w.-]+)?|[^/]+\.env)$")
_ENV_LINE = re.compile(rb"(?:export +)?([A-Za-z_][\w.]*)( *= *)(\"[^\"]*\"|'[^']*'|.*?)(?: +#.*)?")
_ENV_START = re.compile(rb"(?:\s*+#.*\n)*+\s*+(?:export +)?[A-Z][A-Z0-9_]*=")
_SECRET_NAME = re.compile(
    rb"(?i)(?<!public)(?<!publishable)(?<!cache)(?<!sort)(?<!primary)(?<![ebd]os)(?<!pad)"
    rb"(?:^|_)(?:(?:api)?key|token|secret|pass|(?:pg)?passw(?:or)?d|passphrase|pwd|pat)$"
)


def find(text: bytes) -> Located:
    yield from _issued_keys(text)
    yield from _named_keys(text)
    yield from _private_keys(text)
    for match in _URL_PASSWORD.finditer(text, _first(text, b"://")) if b"@" in text else ():
        user, password, host = match.groups()
        illustrative = b"example" in host and re.fullmatch(rb"[a-z]{1,6}", password)
        if password != user and not illustrative and not _is_stand_in(password):
            yield match.start(), Hit(Rule.URL_PASSWORD, "a password in a URL", secret=password)


def recognise_key(blob: Blob) -> Hit | None:
    if blob.name and _DER_KEY.match(blob.head):
        return Hit(Rule.PRIVATE_KEY, "a private key in DER form")
    return None


def filled_settings(text: bytes, name: str) -> Iterator[Hit]:
    """Secrets in a file that is called .env or, under any name, holds only `NAME=value` lines."""
    named = _ENV_NAME.search(name)
    if not named and not _ENV_START.match(text):
        return
    settings = {
        number: _ENV_LINE.fullmatch(line)
        for number, line in enumerate(map(bytes.strip, text.split(b"\n")), 1)
        if line and not line.startswith(b"#")
    }
    if not named and not all(match and match[2] == b"=" for match in settings.values()):
        return
    for number, match in settings.items():
        if match and _SECRET_NAME.search(match[1]):
            value = match[3].strip(b"\"'")
            is_path = value.startswith((b"./", b"~/", b"/run/", b"/etc/", b"#"))
            if len(value) >= 4 and not is_path and not _is_stand_in(value):
                yield Hit(Rule.ENV_FILE, f"{match[1].decode()[:60]} is filled in", number, value)


def _issued_keys(text: bytes) -> Located:
    words = b" ".join(_long_words(text))  # a small part of most texts, and so quick to search
    for start, shapes in _ISSUED.items():
        if start.partition(b"[")[0] not in words:
            continue
        for found in re.finditer(start, text):
            position = found.start()
            if _IN_A_WORD.match(text, position):
                continue
            for what, shape in shapes:
                match = re.compile(shape + rb"(?![A-Za-z0-9])").match(text, position)
                if match and _looks_generated(match[1]):
                    shown = text[position : match.start(1)].decode()[:13]
                    yield position, Hit(Rule.CREDENTIAL, f"{what} ({shown}...)", secret=match[0])
                    break


def _long_words(text: bytes) -> Iterator[bytes]:
    mask, end = text.translate(_KEY_BYTES) + b"\0", 0
    while (start := mask.find(_SHORTEST_KEY, end)) >= 0:
        end = mask.find(0, start)
        yield text[start:end]


def _first(text: bytes, word: bytes) -> int:
    """Where a pattern that begins with this word may start looking."""
    return len(text) if (position := text.find(word)) < 0 else position


def _named_keys(text: bytes) -> Located:
    lowered = text.lower()
    for what, word, pattern in _NAMED_PATTERNS:
        for match in pattern.finditer(lowered, _first(lowered, word)):
            key = text[match.start(1) : match.end(1)]
            counted = re.search(rb"(?i)1234567|abcdefg", key)
            if _looks_generated(key) and not counted and not re.fullmatch(rb"[a-z_-]+", key):
                yield match.start(1), Hit(Rule.CREDENTIAL, what, secret=key)


def _private_keys(text: bytes) -> Located:
    for marker, pattern in (
        (b"PRIVATE KEY", _PRIVATE_KEY),
        (b"Private-Lines", _PRIVATE_KEY),
        (b"AGE-SECRET", _AGE_KEY),
    ):
        position = text.find(marker)
        while position >= 0:
            match = pattern.match(text, position)
            closing = b"END " in text[max(0, position - 16) : position]
            if match and not closing and _looks_generated(body := match[match.lastindex or 1]):
                yield position, Hit(Rule.PRIVATE_KEY, "a private key", secret=body)
            position = text.find(marker, position + 1)


def _looks_generated(body: bytes) -> bool:
    """False for filler, and for words joined by hyphens, underscores or capitals."""
    if len(set(body)) < 3 or _FILLER.search(body):
        return False
    words = re.split(rb"[-_]", body)
    if len(words) > 2 and all(re.fullmatch(rb"[A-Z]?[a-z]*\d{0,4}|[A-Z]*", w) for w in words):
        return False
    return not re.fullmatch(rb"[a-z]*(?:[A-Z][a-z]{2,}\d{0,2}){4,}", body)


def _is_stand_in(value: bytes) -> bool:
    """Whether a password or setting is there only to show where the real one goes."""
    if len(set(value)) < 2 or _TEMPLATE.search(value) or _FILLER.search(value):
        return True
    if re.search(rb"(?i)(?:^|[\W_])(?:your|here|xxx+)(?:[\W_]|$)", value):
        return True
    letters = re.sub(rb"%[0-9a-f]{2}|[\W_]|1?2?3?4?5?6?$", b"", value.lower())
    return not letters or (len(letters) <= 40 and bool(_STAND_IN.fullmatch(letters)))
