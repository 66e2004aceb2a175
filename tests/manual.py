"""The code that the README and the pages under docs/ show."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


def blocks(page, *languages):
    """Each block's language and code, in the page's order."""
    found = _BLOCK.findall((ROOT / "docs" / page).read_text(encoding="utf-8"))
    return [(language, code) for language, code in found if language in languages]


def prose(page):
    return _BLOCK.sub("", (ROOT / "docs" / page).read_text(encoding="utf-8"))


def commands_in(code):
    """The words after `cfstudy` on each line that is not marked as needing Abaqus."""
    lines = [line for line in code.replace("\\\n", " ").splitlines() if "needs Abaqus" not in line]
    found = [words for line in lines if (words := shlex.split(line, comments=True))]
    assert all(words[0] == "cfstudy" for words in found), found
    return [words[1:] for words in found]


def commands(page):
    return [words for _, code in blocks(page, "sh") for words in commands_in(code)]
