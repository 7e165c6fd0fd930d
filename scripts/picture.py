"""Audits the README's pull request on a terminal, and draws what was printed as docs/audit.svg."""

import argparse
import os
import pty
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import suppress
from html import escape
from pathlib import Path

PROJECT = Path(__file__).parents[1]
COLUMNS = 112
CELL, LINE, MARGIN, BAR = 7.8, 18, 20, 36
STYLE = """
text { font: 13px ui-monospace, SFMono-Regular, Menlo, Consolas, "DejaVu Sans Mono", monospace; fill: #dfe3ea; }
.s1 { font-weight: 700; } .s2 { fill: #8f99a8; } .s31 { fill: #ff8078; } .s32 { fill: #5bd07c; }
.s33 { fill: #e9b949; } .s34 { fill: #79b1ff; } .s35 { fill: #c5a0ff; } .s36 { fill: #4fd0da; }
"""


def pull_request(folder):
    """The README's two code blocks: the settings on the base, and the diff of the script."""
    readme = (PROJECT / "README.md").read_text()
    settings, diff = (re.search(f"```{name}\n(.*?)```", readme, re.DOTALL)[1] for name in ("jsonc", "diff"))
    lines = diff.splitlines(keepends=True)[1:]
    (folder / ".claude").mkdir()
    (folder / ".claude/settings.json").write_text(settings.partition("\n")[2])
    script = folder / ".claude/log.py"
    script.write_text("".join(line[1:] for line in lines if not line.startswith("+")))
    who = ["-c", "user.name=example", "-c", "user.email=example@example.invalid"]
    for arguments in (["init", "--initial-branch=main"], ["add", "--all"], ["commit", "--message=base"]):
        subprocess.run(["git", *who, *arguments], cwd=folder, check=True, capture_output=True)
    script.write_text("".join(line[1:] for line in lines))


def capture(arguments, folder):
    """Standard output is a pseudo-terminal, so the colours are the product's own choice."""
    ours, theirs = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    command = [sys.executable, "-m", "agentposture", *arguments]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=theirs) as process:
        os.close(theirs)
        output = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    if process.returncode not in (0, 1):
        sys.exit(f"{output.decode()}\nagentposture exited {process.returncode}, so no picture was drawn")
    return output.decode()


def rows(output):
    """Each row of the screen as (character, style codes), with long lines wrapped at a space."""
    for line in output.splitlines():
        pieces = re.split(r"\x1b\[([\d;]*)m", line)
        styled = zip(["0", *pieces[1::2]], pieces[::2], strict=True)
        cells = [(character, codes) for codes, text in styled for character in text]
        while len(cells) > COLUMNS:
            cut = max((at + 1 for at in range(COLUMNS) if cells[at][0] == " "), default=COLUMNS)
            yield cells[:cut]
            cells = cells[cut:]
        yield cells


def draw(cells, y):
    """Each word is placed on the grid and stretched to fit it, so that tables line up in any font."""
    words = []
    for column, (character, codes) in enumerate(cells):
        if words and cells[column - 1][1] == codes and " " not in (character, cells[column - 1][0]):
            words[-1][2] += character
        elif character != " ":
            words.append([column, codes, character])
    for column, codes, word in words:
        classes = " ".join(f"s{code}" for code in codes.split(";"))
        place = f'x="{MARGIN + column * CELL:.1f}" y="{y}" textLength="{len(word) * CELL:.1f}"'
        yield f'<text {place} class="{classes}">{escape(word)}</text>'


def picture(command, output):
    screen = list(rows(f"\x1b[32m$\x1b[0m \x1b[1m{command}\x1b[0m\n{output}"))
    width, height = round(COLUMNS * CELL + 2 * MARGIN), BAR + len(screen) * LINE + MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img">',
        f"<title>The output of {escape(command)}</title><style>{STYLE}</style>",
        f'<rect width="{width}" height="{height}" rx="10" fill="#12161c"/>',
        *(f'<circle cx="{MARGIN + 6 + 18 * index}" cy="18" r="5.5" fill="#39414d"/>' for index in range(3)),
        *("".join(draw(cells, BAR + LINE * number)) for number, cells in enumerate(screen, 1)),
        "</svg>\n",
    ]
    return "\n".join(filter(None, parts))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=PROJECT / "docs/audit.svg")
    arguments = ["audit", "--base", "main"]
    with tempfile.TemporaryDirectory() as folder:
        pull_request(Path(folder))
        output = capture(arguments, folder).rstrip()
    parser.parse_args().output.write_text(picture(shlex.join(["agentposture", *arguments]), output), "utf-8")


if __name__ == "__main__":
    main()
