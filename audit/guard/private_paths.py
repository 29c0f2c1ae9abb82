"""Finding paths that give away whose machine a file came from."""

import re
from collections.abc import Iterator
from string import ascii_letters, digits

from audit.guard.rules import Hit, Rule

_NAME = rb"((?:[A-Za-z_]|[\xc3-\xed][\x80-\xbf]|\\u00)(?:[\w.@-]|[\x80-\xed]|\\u0){0,63})"
_HOME = re.compile(
    rb"(home(?:s/[a-z](?=/)|s|\d{1,2}|-?dirs?)?|Users|users|media|Documents and Settings)"
    rb"(/|\\{1,8})" + _NAME
)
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
# Clusters mount homes below a file system's own name, as /gpfs/alpine/home or /n/home12.
_FILE_SYSTEMS = rb"export|mnt|nfs|net|gpfs|lustre|cluster|global|shared|ceph|beegfs|wekafs|fsx|vast"
_MOUNTS = rb"(?:/(?:var|usr|data|n|work|scratch|storage|p|u)\d*|/(?:%s)\w*(?:/[\w.-]+){0,2})?" % (
    _FILE_SYSTEMS
)
_BEFORE = {
    b"home": rb"%s%s/|%s[\\/]+" % (_ROOTED, _MOUNTS, _WSL),
    b"Users": rb"%s(?:/System/Volumes/Data)?/|%s[\\/]+" % (_ROOTED, _DRIVE),
    b"users": rb"%s[\\/]+(?<!^/./)|%s%s/" % (_DRIVE, _ROOTED, _MOUNTS),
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
    b" to local lost node_modules hadoop ftp jupyter staging dist system"
    b" userid users nodeuser groupname myhome nobody config dir external devel apt".split()
)
_PLACEHOLDER = re.compile(
    rb"(?i)your.*|my[_-].*|(?:user|test)(?:0?[12]|123)|.|(.)\1+|.*\.(?:html?|php|[jt]sx?|md|txt|png|py|jar)"
)
_SHELL = re.compile(
    rb"(?:\b(?:cd|source|python3?|bash|ls|cp|File)|[A-Z]{3,}=|dir=|#SBATCH .*)[ \"']*/$"
)
_FILE_BELOW = re.compile(
    rb"/(?:\.\w|(?:scratch|work|conda|miniconda3?|anaconda3?|venv)\b"
    rb"|[\w./-]*\.(?:py|ipynb|sh|pt|pth|ckpt|npz|gb|out|log)\b)"
)
_ROUTE = re.compile(rb"(?:[A-Z][a-z]+){2,}")  # as in a web service's /Users/CreateUser


def find(text: bytes) -> Iterator[tuple[int, Hit]]:
    for start, folder in _home_folders(text):
        match = _HOME.match(text, start)
        if not match:
            continue
        separator, name = match[2][:1], match[3].rstrip(b".")
        if name.lower() in _NOBODY or _PLACEHOLDER.fullmatch(name):
            continue
        goes_on = text[match.end() : match.end() + 1] in (b"/", b"\\")
        if _ROUTE.fullmatch(name) and not goes_on:
            continue
        if (folder, separator) == (b"users", b"/") and not _is_on_disk(text, start, match.end()):
            continue
        if text[start - 1] == separator[0] and _follows(text, start, _BEFORE[folder]):
            shown = separator + match[1] + separator
            message = (
                f"a path in a home folder ({shown.decode()}{name.decode(errors='replace')[0]}...)"
            )
            yield start, Hit(Rule.PRIVATE_PATH, message, secret=name)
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


def _home_folders(text: bytes) -> Iterator[tuple[int, bytes]]:
    for folder in _BEFORE:
        start = text.find(folder, 1)
        while start >= 0:
            if text[start - 1] in _SEPARATORS:
                yield start, folder
            start = text.find(folder, start + 1)


def _is_on_disk(text: bytes, start: int, end: int) -> bool:
    """Web services have /users/NAME too, so this takes a mount, a shell's word or a file's name."""
    if not _follows(text, start, _ROOTED + b"/"):
        return True
    return bool(_SHELL.search(text, max(0, start - 40), start) or _FILE_BELOW.match(text, end))


def _follows(text: bytes, position: int, lead: bytes) -> bool:
    """Whether the unbroken text that ends at `position` has the form `lead` and is not a URL."""
    before = text[max(0, position - 200) : position]
    token = before[len(before.rstrip(_PATH_BYTES)) :]
    return not _WEB.search(token) and bool(re.fullmatch(lead, token))
