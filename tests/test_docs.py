import subprocess
import sys

from audit.base.files import PACKAGE


def test_the_docs_check_finds_broken_links_commands_and_options(tmp_path):
    (tmp_path / "page.md").write_text(
        "# A title\n[fine](#a-title) [gone](gone.md) [lost](page.md#nowhere) `audit fly`\n"
        "`audit verify RUN --replay`\n```sh\naudit run x --seed 1 --speed 2\nscripts/none\n```\n"
    )
    command = [sys.executable, PACKAGE.parent / "scripts/check_docs.py", "page.md"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert sorted(line.removeprefix("page.md: ") for line in done.stdout.splitlines()) == [
        "`audit fly` is no command",
        "`audit run` has no option --speed",
        "scripts/none does not exist",
        "the link gone.md leads nowhere",
        "the link page.md#nowhere leads nowhere",
    ]
