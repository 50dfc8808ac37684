"""The trainer accepts each command that the manual shows. Most are too large to run here."""

import re
import shlex
from pathlib import Path

from planwright_trainer.arguments import parser

DOCS = Path(__file__).parents[2] / "docs"


def test_the_manuals_commands_are_accepted():
    text = "".join(page.read_text() for page in DOCS.glob("*.md")).replace("\\\n", " ")
    for name, value in re.findall(r'^(\w+)="(--.*)"$', text, re.MULTILINE):
        text = text.replace(f"${name}", value)
    shown = re.findall(r"^scripts/trainer ((?!python|lock).*)", text, re.MULTILINE)
    commands = {parser().parse_args(shlex.split(line, comments=True)).command for line in shown}
    assert commands == {"supervise", "reinforce", "evaluate", "plot"}
