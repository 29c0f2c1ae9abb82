import base64
import json
import string
from urllib.parse import quote

import pytest
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.base.hashing import sha256
from audit.guard.blob import CHUNK
from tests.guard.samples import PERSON, characters, home, noise, token

HEX = characters(40, "0123456789abcdef")
KEYS = [
    ("sk-", characters(48)),
    ("sk-proj-", characters(60) + "-_" + characters(60)),
    ("sk-ant-api03-", characters(93) + "AA"),
    ("sk-or-v1-", sha256(b"")),
    ("AIza", characters(35)),
    ("AQ.A", characters(50)),
    ("ABSK", characters(128)),
    ("bedrock-api-key-", characters(400)),
    ("csk-", characters(48, string.ascii_lowercase + string.digits)),
    ("fw_", characters(22) + "3Z"),
    ("lsv2_pt_", HEX[:32] + "_" + HEX[:10]),
    ("KGAT_", HEX[:32]),
    ("ghs_1234_", ".".join(["ey" + characters(30), characters(80, seed=1), characters(86)])),
    ("gsk_", characters(52)),
    ("xai-", characters(80)),
    ("hf_", characters(34, string.ascii_letters)),
    ("gho_", characters(36)),
    ("github_pat_", characters(22) + "_" + characters(59)),
    ("AKIA", characters(16, string.ascii_uppercase + "234567")),
    ("aws_secret_access_key = ", characters(38) + "/+"),
    ("export WANDB_API_KEY=", HEX),
    ('os.environ["WANDB_API_KEY"] = "', HEX),
    ('wandb.login(key="', HEX),
    ("wandb login --relogin ", HEX),
    ("machine api.wandb.ai login user password ", HEX),
    ('Mistral(api_key="', characters(32)),
]
URL = "postgresql://trainer:{}@db.internal:5432/runs"


@pytest.mark.parametrize(("lead", "secret"), KEYS, ids=[lead for lead, _ in KEYS])
def test_keys_are_located_and_never_shown(scan, lead, secret):
    (finding,) = scan(f"first line\nuse {lead}{secret} here\n")
    assert (finding.rule, finding.line) == ("credential", 2)
    assert secret[:6] not in str(finding.as_json())
    assert "revoke" in finding.hint


@pytest.mark.parametrize("lead", ["\\n", "%20", "\x1b[32m", "Bearer ", "="])
def test_a_key_may_follow_an_escape(rules, lead):
    assert rules(f"text{lead}{token()}") == ["credential"]


@pytest.mark.parametrize(
    ("key", "encoding", "form"),
    [
        (ed25519.Ed25519PrivateKey.generate(), forms.Encoding.PEM, forms.PrivateFormat.PKCS8),
        (ed25519.Ed25519PrivateKey.generate(), forms.Encoding.DER, forms.PrivateFormat.PKCS8),
        (ed25519.Ed25519PrivateKey.generate(), forms.Encoding.PEM, forms.PrivateFormat.OpenSSH),
        (
            ec.generate_private_key(ec.SECP256R1()),
            forms.Encoding.PEM,
            forms.PrivateFormat.TraditionalOpenSSL,
        ),
    ],
)
def test_private_keys_but_not_public_ones(rules, key, encoding, form):
    private = key.private_bytes(encoding, form, forms.NoEncryption())
    assert rules(private) == ["private-key"]
    if encoding is forms.Encoding.PEM:
        assert rules(json.dumps({"private_key": private.decode()})) == ["private-key"]
    public = key.public_key().public_bytes(encoding, forms.PublicFormat.SubjectPublicKeyInfo)
    assert rules(public) == []


@pytest.mark.parametrize("password", ["hunter2", "S3cr3t!pw", "p%40ss-9Xq", characters(20)])
def test_passwords_in_urls(scan, password):
    (finding,) = scan(URL.format(password))
    assert finding.rule == "url-password"
    assert password not in str(finding)


@pytest.mark.parametrize("name", [".env", ".env.local", "prod.env", "settings"])
def test_filled_in_env_files(scan, name):
    (finding,) = scan("# local\r\nDEBUG=1\r\nexport DB_PASSWORD='kettle-9'\r\n", name)
    assert (finding.rule, finding.line) == ("env-file", 3)
    assert "kettle" not in str(finding)


def test_env_templates_pass(rules):
    values = ["", "your-key-here", "<paste it>", "${OTHER}", "changeme", "sk-...", "xxxx", '""']
    lines = [f"N{number}_API_KEY={value}" for number, value in enumerate(values)]
    assert rules("\n".join([*lines, "MAX_TOKENS=4096", "ROM=roms/red.gb"]), ".env.example") == []


@pytest.mark.parametrize(
    "path",
    [
        home("", "home"),
        home("", "Users"),
        home("", "mnt", "nfs", "home"),
        home("", "home2"),
        home("", "homes"),
        home("", "n", "home12"),
        home("", "global", "homes", "m"),
        home("", "gpfs", "alpine", "users"),
        home("C:", "Users", separator="\\"),
        home("d:", "users"),
        home("", "mnt", "c", "Users"),
        home("", "", "wsl$", "Ubuntu", "home", separator="\\"),
        home("", "", "wsl.localhost", "Ubuntu-22.04", "home", separator="\\"),
        home("file:", "", "", "home"),
        home("sqlite:", "", "", "", "Users"),
        home("/usr/bin:", "home"),
        home("-I", "home"),
    ],
    ids=lambda path: path.replace(PERSON, "user"),
)
def test_private_paths_however_they_are_escaped(scan, path):
    escaped = json.dumps(f"saved to\n{path}")
    for text in (path, escaped, json.dumps(escaped), escaped.replace("/", "\\/")):
        (finding,) = scan(text)
        assert finding.rule == "private-path"
        assert PERSON not in str(finding)


def test_percent_encoded_paths_and_roots_home(rules):
    assert rules("open?file=" + quote(home("", "home"), safe="")) == ["private-path"]
    assert rules(home("", "root")) == ["private-path"]


@pytest.mark.parametrize(
    "text",
    [
        "risk-adjusted-evaluation-budget-for-the-task-of-learning-to-play",
        "sk-learn-compatible-estimators-and-their-many-hyperparameters",
        "hf_hub_download hf_" + "ConvertCheckpointFromOriginalFormat",
        "sk-" + "x" * 48,
        "ghp_" + "X" * 36,
        "AKIA" + "IOSFODNN7EXAMPLE",
        "sk-ant-api03-your-key-goes-here-and-is-rather-long",
        f"commit {HEX}, wandb run {HEX}, sha256:{sha256(b'')}",
        f'"integrity": "sha512-{base64.b64encode(noise(64)).decode()}"',
        'api_key = os.environ.get("A_RATHER_LONG_NAME_FOR_THE_VARIABLE")',
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
        *(URL.format(word) for word in ("password", "${PW}", "$PW", "<pw>", "****", "{pw}", "%s")),
        "ssh://git@example.com:22/a.git https://example.com:8080/a@b",
        home("https:", "", "example.com", "home"),
        home("https:", "", "example.com", "Users"),
        home("src", "home"),
        home(".", "home"),
        "/home/user/a /Users/you/a C:\\Users\\<name>\\a /home/$USER/a /home/runner/work ~/a",
        "GET /Users/{id} /Users/CreateUser /home/index.html /root/child/leaf",
        f"GET /users/{PERSON}/repos",
        "2+2:" + characters(50_000, "UDLRABS."),
    ],
    ids=lambda text: sha256(text.encode())[:6],
)
def test_harmless_text_passes(scan, text):
    assert scan(text) == []


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-8-sig"])
def test_wide_encodings(scan, encoding):
    (finding,) = scan(f"a first line\r\nkey: {token()}\r\n".encode(encoding))
    assert (finding.rule, finding.line) == ("credential", 2)


def test_a_log_written_in_two_encodings(rules):
    plain = f"the first key is {token(1)}\n".encode()
    wide = f"the second key is {token(2)}\n".encode("utf-16")
    assert rules(plain + wide) == rules(wide + plain) == ["credential"] * 2


@settings(max_examples=25)
@given(st.integers(-60, 10) | st.integers(-2100, -2000), st.integers(0, 3000))
def test_a_secret_is_found_once_wherever_the_chunks_meet(scan, shift, after):
    lead = ("step 1 of many\n" * (CHUNK // 14))[: CHUNK + shift - 1] + " "
    (finding,) = scan(lead + token() + "\n" * after)
    assert finding.line == lead.count("\n") + 1


def test_repeats_are_reported_once_and_floods_are_cut_short(rules):
    assert rules(f"{token()}\n" * 500) == ["credential"]
    assert rules("\n".join(map(token, range(500)))) == ["credential"] * 100 + ["limit"]
