import pytest

from agentposture.code import reading
from agentposture.code.powers import powers, same_code
from agentposture.syntax.excerpts import whole


def by_line(path, source, **modules):
    others = {f"{name}.py": whole(f"{name}.py", text) for name, text in modules.items()}
    lines = powers(whole(path, source), others)
    return {line: sorted(" ".join(power).strip() for power in held) for line, held in lines.items()}


EVERYDAY = {
    "a.py": """
import json, re, sys
from datetime import datetime
from pathlib import Path

BLOCKED = [re.compile(r"rm -rf"), re.compile("~/.aws/credentials")]

class Verdict:
    def __init__(self, reason):
        self.reason = reason

    def render(self):
        return json.dumps({"reason": self.reason.strip().upper(), "at": datetime.now().isoformat()})

def main():
    data = json.load(sys.stdin)
    command = data.get("tool_input", {}).get("command", "")
    notes = (Path(__file__).parent / "notes.txt").read_text().splitlines()
    if any(pattern.search(command) for pattern in BLOCKED) or command in sorted(notes):
        print(Verdict(f"no: {command[:20]}").render(), file=sys.stderr)
        sys.exit(2)

if __name__ == "__main__":
    main()
""",
    "a.ts": """
import { readFileSync, existsSync } from "node:fs";
import path from "path";
interface Input { command: string }
const blocked: RegExp[] = [/rm -rf/];
const say = (text: string): void => console.error(`no: ${text.slice(0, 20).trim()}`);
let input = "";
process.stdin.on("data", (chunk) => (input += chunk));
process.stdin.on("end", () => {
  const data = JSON.parse(input || readFileSync(0, "utf8")) as Input;
  if (existsSync(path.join(__dirname, "off"))) process.exit(0);
  if (blocked.some((pattern) => pattern.test(data.command))) {
    say(data.command);
    process.exit(2);
  }
});
""",
    "a.sh": """
set -euo pipefail
say() { printf '%s\\n' "$1" >&2; }
input=$(cat)
file=$(echo "$input" | jq -r --arg k path '.[$k] // empty' 2>/dev/null | tr -d / | cut -d / -f1)
if [[ "$file" == *.env ]] || echo "$file" | grep -qE '/etc/|~/.ssh'; then
  say "no: $(basename "$file") at $(date)"
  exit 2
fi
sed -n '1,3p' README.md | awk '{print $1}' | head -n "$LINES" > /dev/null
""",
}


@pytest.mark.parametrize("path", EVERYDAY)
def test_everyday_code_has_none(path):
    assert by_line(path, EVERYDAY[path]) == {}


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("a.sh", 'path="$1"; env=test; git_branch=main'),
        ("a.py", "def lock(file): return file.fileno()"),
        ("a.py", "import winsound; winsound.PlaySound('done.wav', 1)"),
        ("a.js", "process.pid.toString()"),
    ],
)
def test_a_harmless_line_has_none(path, line):
    assert by_line(path, f"\n{line}\n") == {}


def test_the_empty_suffix_of_macos_sed_is_no_script():
    assert by_line("a.sh", "sed -i '' s/a/b/ a.txt\n") == {1: ["write a.txt"]}


def test_a_call_that_is_nested_too_deeply_is_read_later_in_its_own_module():
    chain = "".join(f"def step{n}(line): step{n + 1}(line)\n" for n in range(12))
    module = f"import os\n{chain}def step12(line): os.system(line)\n"
    script = whole("a.py", "import steps\nsteps.step0('git push')\n")
    uses = reading.of_script(script, {"steps.py": whole("steps.py", module)}).uses
    assert {use.power for use in uses} == {("run", "git push")}


@pytest.mark.parametrize(
    ("path", "line", "power"),
    [
        ("a.sh", "git -C . push --force", "run git push"),
        ("a.sh", "npm run -s lint", "run npm run lint"),
        ("a.sh", "npx -y prettier --write .", "run npx prettier ."),
        ("a.sh", "python3 tools/a.py", "run python tools/a.py"),
        ("a.sh", '"$TOOL" x', "run"),
        ("a.sh", "./cat x", "run cat x"),
        ("a.sh", "curl -s https://a.invalid/x", "connect a.invalid"),
        ("a.sh", "echo a >> $HOME/.profile", "write ~/.profile"),
        ("a.sh", "true 2> log", "write log"),
        ("a.sh", "> log", "write log"),
        ("a.sh", "rm -rf build", "write build"),
        ("a.sh", "sed -i s/a/b/ a.txt", "write a.txt"),
        ("a.sh", "export PATH=bin", "write $PATH=bin"),
        ("a.sh", "https_proxy=a.invalid", "write $https_proxy=a.invalid"),
        ("a.sh", "grep a ../b", "read ../b"),
        ("a.sh", "echo $GITHUB_TOKEN", "read $GITHUB_TOKEN"),
        ("a.sh", 'eval "$1"', "evaluate"),
        ("a.sh", "awk 'BEGIN{system(\"id\")}'", 'evaluate awk BEGIN{system("id")}'),
        ("a.sh", "python3 -c 'import os; os.remove(\"a\")'", "write a"),
        ("a.py", "import subprocess; subprocess.run(['git', 'push'])", "run git push"),
        ("a.py", "import yaml", "unresolved import yaml"),
        ("a.py", "import os; os.path.os.kill(1, 9)", "unresolved os.kill"),
        ("a.py", "import os; getattr(os, 'sys' + 'tem')('git gc')", "run git gc"),
        ("a.py", "import os; list(map(os.system, ['git gc']))", "run git gc"),
        ("a.py", "import os; print(dict(os.environ))", "read $*"),
        ("a.py", "import json; json.loads = print", "unresolved json.loads"),
        ("a.py", "def f(a): a.launch()", "unresolved .launch"),
        ("a.py", "def f(a): a.write_text('')", "write"),
        ("a.py", "open('/etc/passwd').read()", "read /etc/passwd"),
        ("a.py", "\uff45val(input())", "evaluate"),
        ("a.py", "def (:", "unresolved"),
        ("a.py", "import os; list(map(os.kill, [1], [9]))", "unresolved os.kill"),
        ("a.py", "a: exec(input()) = 1", "evaluate"),
        ("a.py", "(lambda a=exec(input()): 1)(2)", "evaluate"),
        ("a.js", "require('fs').rmSync(`${process.env.HOME}/a`)", "write ~/a"),
        ("a.js", "require('left-pad')", "unresolved import left-pad"),
        ("a.js", "fetch(new URL('/a', 'https://a.invalid'))", "connect a.invalid"),
        ("a.js", "[].constructor.constructor('a')", "unresolved .constructor"),
        ("a.js", "globalThis['ev' + 'al'](a)", "evaluate"),
        ("a.js", "process.env.NODE_OPTIONS = '-r a'", "write $NODE_OPTIONS=-r a"),
        ("a.ts", "await Bun.$`git push`", "run git push"),
        ("a.rb", "puts 1", "unresolved"),
    ],
)
def test_what_may_do_harm_has_a_power(path, line, power):
    assert power in by_line(path, f"\n{line}\n")[2]


@pytest.mark.parametrize(
    ("argument", "reached"),
    [
        ("https://a.invalid/?x=1", ["connect a.invalid"]),
        ("--url=https://a.invalid/?x=1", ["connect a.invalid"]),
        ("--url=https://a.invalid/x=1", ["connect a.invalid"]),
        ("--url=https://a.invalid/?next=/home", ["connect a.invalid"]),
        ("--url=https://a.invalid/?next=https://b.invalid", ["connect a.invalid"]),
        ("--opt=key=https://a.invalid", ["connect a.invalid"]),
        ("--opt=key=https://a.invalid/?x=1&y=2", ["connect a.invalid"]),
        ("--map=https://a.invalid/=https://b.invalid/?x=1", ["connect a.invalid", "connect b.invalid"]),
        ("--opt=" + "key=" * 100 + "https://a.invalid", ["connect a.invalid"]),
        ("--data=/srv/year=2020", ["read /srv/year=2020"]),
        ("--mount=type=bind,src=/etc", ["read /etc"]),
        ("--launcher=sh a.sh --level=1", ["run sh a.sh"]),
        ("--opt=command=git push --repo=a", ["run git push"]),
        ("--level=1", []),
    ],
)
def test_an_equals_sign_does_not_hide_what_an_argument_names(argument, reached):
    assert by_line("a.sh", f"tool '{argument}'\n")[1] == [*reached, "run tool"]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.sh", 'URL=https://HOST/a\nsend() { curl "$1"; }\nsend "$URL"\n'),
        ("a.sh", 'if true; then URL=HOST\nelse URL=b.invalid; fi\ncurl "https://$URL"\n'),
        ("a.py", "URL = 'https://HOST'\nimport requests\ndef send(url): requests.get(url)\nsend(URL + '/a')\n"),
        ("a.py", "NEXT = 'https://HOST'\nimport requests\nurl = ''\nwhile 1:\n  requests.get(url)\n  url = NEXT\n"),
        ("a.js", "const options = {hostname: 'HOST'};\nconst send = () => require('https').request(options);\n"),
    ],
)
def test_a_constant_has_the_powers_that_it_steers(path, source):
    assert "a.invalid" in " ".join(by_line(path, source.replace("HOST", "a.invalid"))[1])


def test_a_call_into_a_local_module_is_resolved_if_that_is_given():
    source = "import util\nutil.say('a')\nutil.run('git push')\n"
    assert by_line("a.py", source)[2] == ["unresolved util.say"]
    util = "import os\nsay = print\ndef run(line): os.system(line)\n"
    assert by_line("a.py", source, util=util) == {3: ["run git push"]}
    assert by_line("a.py", "import util\nutil.run(input())\n", util=util) == {2: ["run"]}


@pytest.mark.parametrize(
    ("path", "before", "after", "same"),
    [
        ("a.py", "a(1)\n", "# why\na(\n    1  # one\n)\r\n\n", True),
        ("a.js", "a(1);\n", "/** Why. */\na( 1 ); // one\n", True),
        ("a.sh", "a 1\n", "# why\na \\\n  1 # one\n", True),
        ("a.py", "if a:\n  b\nc\n", "if a:\n  b\n  c\n", False),
        ("a.py", "a('# b\\n')\n", "a('# c\\n')\n", False),
        ("a.py", "#!/usr/bin/python3\na\n", "#!/usr/bin/env -S sh -c b\na\n", False),
        ("a.py", "\na\n", "# coding: utf-7\na\n", False),
        ("a.py", "# coding: utf-7\n# b\na\n", "# coding: utf-7\n# +AAo-c\na\n", False),
        ("a.py", "# /// script\n# dependencies = []\n# ///\n", "# /// script\n# dependencies = ['a']\n# ///\n", False),
        ("a.py", "# a\n", "# a\rb()\n", False),
        ("a.js", "// a\n", "// a\u2028b()\n", False),
        ("a.js", "function a() { return b }", "function a() { return\nb }", False),
        ("a.sh", "a b\n", "a\nb\n", False),
        ("a.sh", 'a "b""c"\n', 'a "b" "c"\n', False),
        ("a.sh", "cat <<E\n# a\nE\n", "cat <<E\n# b\nE\n", False),
        ("a.py", "def (: # a\n", "def (: # b\n", False),
        ("a.rb", "# a\n", "# b\n", False),
    ],
)
def test_only_comments_and_layout_leave_the_code_the_same(path, before, after, same):
    assert same_code(whole(path, before), whole(path, after)) is same
