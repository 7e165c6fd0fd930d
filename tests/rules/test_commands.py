"""What a command starts: packages, scripts and plain programs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentposture.code.reading import of_command
from agentposture.shell import launchers, parse, posix
from agentposture.shell.calls import MAX_COMMAND, Word
from agentposture.syntax import limits
from agentposture.syntax.excerpts import whole
from tests.support.rules import command

COMMIT = "0123456789abcdef" * 2 + "01234567"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("npx -y demo", ("npm", "demo", "", False)),
        ("npx --yes @a/demo@latest x", ("npm", "@a/demo", "latest", False)),
        ("npx -y demo@^1.2.3", ("npm", "demo", "^1.2.3", False)),
        ("npx -y demo@1.2", ("npm", "demo", "1.2", False)),
        ("npx -y demo@1.2.3-rc.1", ("npm", "demo", "1.2.3-rc.1", True)),
        ("npx -y good@npm:other@2.0.0", ("npm", "other", "2.0.0", True)),
        ("npx --registry https://r.invalid -p demo@1.0.0 tool", ("npm", "demo", "1.0.0", True)),
        ("npm exec --yes -- demo a", ("npm", "demo", "", False)),
        ("npm --silent x --package=demo -- tool", ("npm", "demo", "", False)),
        ("pnpm dlx demo", ("npm", "demo", "", False)),
        ("yarn dlx -q demo", ("npm", "demo", "", False)),
        ("bun x --bun demo", ("npm", "demo", "", False)),
        ("/usr/local/bin/pnpx demo", ("npm", "demo", "", False)),
        ("npx -y github:a/b", ("git", "github:a/b", "", False)),
        (f"npx -y a/b#{COMMIT}", ("git", "a/b", COMMIT, True)),
        ("npx git@g.invalid:a/b.git", ("git", "g.invalid/a/b", "", False)),
        (f"npx -y git@g.invalid:a/b#{COMMIT}", ("git", "g.invalid/a/b", COMMIT, True)),
        ("npx -y demo@git@g.invalid:a/b.git#main", ("git", "g.invalid/a/b", "main", False)),
        ("npx -y git@0.1.5", ("npm", "git", "0.1.5", True)),
        ("uvx 'demo==1.0,<2'", ("pypi", "demo", "1.0,<2", True)),
        ("uvx 'demo>=1, ==1.5'", ("pypi", "demo", ">=1, ==1.5", True)),
        ("uvx 'demo==1.*,<2'", ("pypi", "demo", "1.*,<2", False)),
        ("uvx 'demo>=1,!=1.5'", ("pypi", "demo", ">=1,!=1.5", False)),
        ("uvx demo", ("pypi", "demo", "", False)),
        ("uvx demo@latest", ("pypi", "demo", "latest", False)),
        ("uvx --python 3.12 demo@1.0", ("pypi", "demo", "1.0", True)),
        ("uvx --from 'demo[cli]==1.0' tool", ("pypi", "demo", "1.0", True)),
        ("uvx 'demo==1.*'", ("pypi", "demo", "1.*", False)),
        ("uvx 'demo>=1.0'", ("pypi", "demo", ">=1.0", False)),
        ("uvx --from git+https://g.invalid/a/b.git@main tool", ("git", "g.invalid/a/b", "main", False)),
        (f"uvx --from git+ssh://git@g.invalid/a/b@{COMMIT} tool", ("git", "g.invalid/a/b", COMMIT, True)),
        ("uv --quiet tool run demo", ("pypi", "demo", "", False)),
        ("uv run --with demo server.py", ("pypi", "demo", "", False)),
        ("pipx run --spec demo==2 tool", ("pypi", "demo", "2", True)),
        ("uvenv run demo", ("pypi", "demo", "", False)),
        ("docker run -i --rm -e TOKEN --network host a/demo serve", ("oci", "a/demo", "", False)),
        ("docker run -it r.invalid:5000/demo:3", ("oci", "r.invalid:5000/demo", "3", False)),
        ("podman container run -v=.:/w demo:v1.2.3", ("oci", "demo", "v1.2.3", True)),
        ("docker run demo:latest@sha256:ab12", ("oci", "demo", "sha256:ab12", True)),
        ("go run g.invalid/a/b@latest", ("go", "g.invalid/a/b", "latest", False)),
        ("deno run -A jsr:@a/b", ("jsr", "@a/b", "", False)),
        ("bash -lc 'cd x && exec env A=1 npx -y demo'", ("npm", "demo", "", False)),
        ("cmd /d /c npx.cmd -y demo", ("npm", "demo", "", False)),
        ("pwsh -NoProfile -Command 'npx -y demo'", ("npm", "demo", "", False)),
        ("op run --env-file=.env -- timeout 5 npx -y demo", ("npm", "demo", "", False)),
        ("uv run --no-sync npx -y demo", ("npm", "demo", "", False)),
    ],
)
def test_launchers_name_their_package(line, expected):
    [package] = launchers.packages(command(line))
    assert (package.ecosystem, package.name, package.version, package.pinned) == expected


@pytest.mark.parametrize(
    "line",
    [
        *("echo npx demo", "command -v npx demo", "npx --no-install demo", "npx ./local", "npm run build"),
        *("pnpm exec demo", "uv run server.py", "uvx --from . tool", "docker ps", "go run ./cmd/x", 'npx "$TOOL"'),
        *("node server.js npx demo", "# npx demo", "npx", "docker run"),
    ],
)
def test_other_commands_fetch_nothing(line):
    assert launchers.packages(command(line)) == ()


def test_a_launch_separates_package_executable_and_arguments():
    launch = launchers.launch(command(["uvx", "--from", "a[x,y]==1", "--with", "b[p,q],c", "tool", "--with", "d"]))
    assert (launch.spec, launch.executable, launch.arguments) == ("a[x,y]==1", "tool", ("--with", "d"))
    assert [package.name for package in launch.additions] == ["b", "c"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["node", "a b.js"], ("node", "a b.js")),
        (["bash", "-euo", "pipefail", "-c", "A=1 exec node 'a b.js'"], ("node", "a b.js")),
        (["cmd", "/c", "node", "a b.js"], ("node", "a b.js")),
        (["cmd.exe", "/C", 'node "a b.js"'], ("node", "a b.js")),
        (["sh", "-c", "a && b"], None),
        (["sh", "-c", "a $(b)"], None),
        ([], None),
    ],
)
def test_argv_is_the_one_plain_program(words, expected):
    assert launchers.argv(command(words)) == expected


@pytest.mark.parametrize(
    "line",
    [
        *('"$CLAUDE_PROJECT_DIR"/h/a.sh --x', "${CLAUDE_PROJECT_DIR:-.}/h/a.sh", "bash -e ./h/a.sh", "h/a.sh | jq ."),
        *('"$(git rev-parse --show-toplevel)/h/a.sh"', "cd h && ./a.sh", "source h/a.sh", "sh < h/a.sh"),
        *('R=$(pwd); S="$R/h"; [ -x "$S/a.sh" ] && "$S/a.sh"', "sh -c 'timeout 5 h/a.sh'", "cat h/a.sh | sh"),
        *("uv run --directory h a.sh", r"cmd /c '%CLAUDE_PROJECT_DIR%\h\a.sh'", "x/../h/a.sh"),
    ],
)
def test_scripts_are_found_however_they_are_named(line):
    assert "pkg/h/a.sh" in launchers.paths_run(parse.parse(command(line)).calls, "pkg/")


@pytest.mark.parametrize("line", ["echo h/a.sh", "../a.sh", "/bin/a.sh", "~/a.sh", "$HOME/a.sh", "cat a.py", "make"])
def test_what_is_not_run_or_not_inside_is_no_script(line):
    assert launchers.paths_run(parse.parse(command(line)).calls, "") == ()


@pytest.mark.parametrize(
    ("line", "limit"),
    [
        ("a " * MAX_COMMAND, "32,768 characters"),
        ("$(" * 500 + "a" + ")" * 500, "32 levels"),
        ("a|" * 1001, "1,000 pipes"),
        ("eval " * 40 + "a", "32 levels"),
        ("env " * 40 + "a", "32 levels"),
        ("pwsh -c '" + "(" * 500 + "'", "32 levels"),
        ('a=\'eval "$b";' + "x;" * 900 + "'; " + 'eval "$a";' * 100, "four times"),
    ],
    ids=lambda value: value[:16],
)
def test_a_limit_is_named(line, limit):
    assert limit in parse.parse(command(line)).problem


@pytest.mark.parametrize("path", ["a.sh", "a.ps1"])
def test_a_script_of_too_many_words(path):
    assert "20,000 words" in parse.parse_script(whole(path, "a b c d e f g h\n" * 2501)).problem


def test_a_slow_parse_is_cut_off(monkeypatch):
    monkeypatch.setattr(limits, "TOTAL_SECONDS", 0.05)
    assert "0.05 seconds" in parse.parse_script(whole("a.sh", "$[" * 100_000)).problem


def test_long_chains_and_doubling_variables_are_within_the_limits():
    for line in (" && ".join(["a"] * 1500), "a=x;" + "a=$a$a;" * 1500):
        parsed = parse.parse(command(line))
        assert not parsed.problem and len(parsed.calls) >= 1500


def test_spans_point_into_a_script_with_wide_characters():
    source = "#!/bin/sh\n# \U0001f600 é\necho {\U00020000; bash -c 'npx -y demo'\n"
    [launch] = launchers.launches(parse.parse_script(whole("a.sh", source)).calls)
    span = launch.package.span
    assert (span.line, source[span.start : span.end]) == (3, "demo")


PLAIN = st.sampled_from(["a", "./b.sh", "-x", "--k=v", '"$A"/c', "'d e'", '"f g"', "${B}", "h:i@1", '"it\'s"'])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(PLAIN, min_size=1, max_size=5))
def test_plain_lines_read_the_same_without_the_grammar(words):
    line = "run " + " ".join(words)
    [quick], [full] = parse.parse(command(line)).calls, posix.parse(Word.of(whole("file", line)), (), 0)
    assert [(w.value, w.span) for w in quick.words] == [(w.value, w.span) for w in full.words]


PIECES = [*"|&;()<>'\"`\\${}#=\n ", "curl ", "sh ", "-c ", "eval ", "<<E\n", "\nE\n", "npx ", "cmd /c ", "pwsh ", "é"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.sampled_from(["posix", "powershell", "cmd"]))
def test_any_line_gives_words_inside_it(line, dialect):
    calls = parse.parse(command(line, dialect)).calls
    of_command(command(line, dialect))
    assert all(0 <= word.span.start <= word.span.end <= len(line) for call in calls for word in call.words)
