"""Finding paths that give away whose machine a file came from."""

import re
from collections.abc import Iterator
from string import ascii_letters, digits

from audit.guard.rules import Hit, Rule

_NAME = rb"((?:[A-Za-z_]|[\xc3-\xed][\x80-\xbf]|\\u00)(?:[\w.@-]|[\x80-\xed]|\\u0){0,63})"
_HOME = re.compile(rb"(?:home|Users|users|media|Documents and Settings)(/|\\{1,8})" + _NAME)
_SEPARATORS = b"/\\"
_ROOT = re.compile(rb"/root/(?:\.ssh/\w|[\w-][\w./-]*\.[a-z]\w{0,10}\b(?![\[/]))")
_MAC_TEMPORARY = re.compile(rb"/var/folders/\w\w/(\w{28,32})/")

_PATH_BYTES = (ascii_letters + digits + "_.:/\\$~@%+})]*-").encode()
_WEB = re.compile(rb"(?i)(?:https?|wss?|s3|gs|ftp)://|www\.")
# What may lead up to the root of a path: nothing, an escape or colour code, a compiler's flag,
# or a scheme, host or earlier entry of a list.
_ROOTED = rb"(?:(?:.*\\[nrt])?(?:-[A-Za-z])?|[\d;]*m|.*:|.*:/{1,3}|file://localhost)"
_DRIVE = rb"(?:(?:.*[\W_]|.*\\[nrt])?[A-Za-z]:|%s(?:/mnt|/cygdrive|/host_mnt)?/[a-z])" % _ROOTED
_WSL = rb".*wsl(?:\$|\.localhost)[\\/]+[\w.-]+"
_MOUNTS = rb"(?:/(?:var|usr|export|mnt|nfs|net|data|gpfs|lustre|cluster|global|shared)\d*)?"
_BEFORE = {
    b"home": rb"%s%s/|%s[\\/]+" % (_ROOTED, _MOUNTS, _WSL),
    b"Users": rb"%s(?:/System/Volumes/Data)?/|%s[\\/]+" % (_ROOTED, _DRIVE),
    b"users": rb"%s[\\/]+(?<!^/./)" % _DRIVE,
    b"media": rb"%s/run/" % _ROOTED,
    b"Documents and Settings": rb"%s[\\/]+" % _DRIVE,
}

# Names that stand for anyone, accounts that images and build services share, and web pages.
_NOBODY = frozenset(
    b"user username user_name user-name name you me myself myuser myname myusername my_user someone"
    b" somebody someuser anyone example foo bar baz test testuser tester demo dummy guest usr"
    b" login public shared default all administrator admin defaultuser runner runneradmin travis"
    b" circleci jenkins appveyor vsts vagrant docker jovyan ubuntu ec2-user node app appuser vscode"
    b" codespace gitpod linuxbrew conda builder build buildbot ci docs git www nonroot web_user"
    b" sagemaker-user containeradministrator index about dashboard page profile settings"
    b" to local lost node_modules hadoop ftp jupyter staging dist system".split()
)
_PLACEHOLDER = re.compile(
    rb"(?i)your.*|my[_-].*|(?:user|test)\d+|.|(.)\1+|.*\.(?:html?|php|[jt]sx?|md|txt|png|py|jar)"
)
_ROUTE = re.compile(rb"(?:[A-Z][a-z]+){2,}")  # as in a web service's /Users/CreateUser


def find(text: bytes) -> Iterator[tuple[int, Hit]]:
    for start in _home_folders(text):
        match = _HOME.match(text, start)
        if not match:
            continue
        folder, name = text[start : match.start(1)], match[2].rstrip(b".")
        if name.lower() in _NOBODY or _PLACEHOLDER.fullmatch(name):
            continue
        if _ROUTE.fullmatch(name) and text[match.end() : match.end() + 1] not in (b"/", b"\\"):
            continue
        if text[start - 1] == match[1][0] and _follows(text, start, _BEFORE[folder]):
            separator = match[1][:1].decode()
            shown = f"{separator}{folder.decode()}{separator}{name.decode(errors='replace')[0]}..."
            yield start, Hit(Rule.PRIVATE_PATH, f"a path in a home folder ({shown})", secret=name)
    for pattern, what in ((_ROOT, "root's home"), (_MAC_TEMPORARY, "a user's temporary")):
        for match in pattern.finditer(text):
            if _follows(text, match.start(), _ROOTED + rb"(?:/private)?"):
                secret = match[match.lastindex or 0]
                yield (
                    match.start(),
                    Hit(Rule.PRIVATE_PATH, f"a path in {what} folder", None, secret),
                )


def judge_link(target: bytes) -> Hit | None:
    """Judges a symbolic link by what it says. It is never followed."""
    rooted = re.sub(rb"^(?:\.\./){2,}", b"/", target)
    if any(find(rooted)) or re.match(rb"/root(?:/|$)", target):
        return Hit(Rule.PRIVATE_SYMLINK, "a symbolic link into a home folder")
    return None


def _home_folders(text: bytes) -> Iterator[int]:
    for folder in _BEFORE:
        start = text.find(folder, 1)
        while start >= 0:
            if text[start - 1] in _SEPARATORS:
                yield start
            start = text.find(folder, start + 1)


def _follows(text: bytes, position: int, lead: bytes) -> bool:
    """Whether the unbroken text that ends at `position` has the form `lead` and is not a URL."""
    before = text[max(0, position - 200) : position]
    token = before[len(before.rstrip(_PATH_BYTES)) :]
    return not _WEB.search(token) and bool(re.fullmatch(lead, token))
