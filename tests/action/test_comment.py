"""The comment on a pull request, against an imitation of GitHub's API."""

import re
import time

import pytest
from markdown_it import MarkdownIt

from agentposture.action import comment
from tests.support.action import audit, pull_request
from tests.support.cli import HOOK, SETTINGS, SHELL
from tests.support.github import BOT, TOKEN, github
from tests.support.trace import settings


@pytest.fixture
def hub(monkeypatch):
    with github() as service:
        for name, value in service.variables.items():
            monkeypatch.setenv(name, value)
        yield service


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(comment.time, "sleep", seconds.append)
    return seconds


def keep(text, topic="audit", is_news=True):
    comment.keep(1, text, TOKEN, topic=topic, is_news=is_news)


def run(folder, hub, change, **inputs):
    event = pull_request(folder / "origin", {"AGENTS.md": "Be kind."}, change)
    outputs, _, log = audit(folder, **event, env=hub.variables, **{"comment": "true"} | inputs)
    return outputs, log


def rows(body):
    return re.findall(r"(?s)<tr>\n(<td>.*?)</tr>", MarkdownIt("commonmark").enable("table").render(body))


def test_one_comment_follows_the_pull_request(tmp_path, hub):
    assert run(tmp_path / "1", hub, {"README.md": "Words."})[0]["status"] == "0"
    assert hub.comments == []
    run(tmp_path / "2", hub, {SETTINGS: HOOK | SHELL})
    assert "Stop: 1 new error, 1 new warning" in hub.comments[0]["body"]
    assert [re.search("❌|⚠️", row)[0] for row in rows(hub.comments[0]["body"])] == ["❌", "⚠️"]
    run(tmp_path / "3", hub, {"README.md": "Words."})
    assert ("✅" in hub.comments[0]["body"], rows(hub.comments[0]["body"])) == (True, [])
    assert run(tmp_path / "4", hub, {}, fail_on="wrong")[0] == {"status": "2"}
    assert "could not be done" in hub.comments[0]["body"]
    assert len(hub.comments) == 1


def test_nothing_is_posted_unless_it_is_asked_for(tmp_path, hub):
    run(tmp_path, hub, {SETTINGS: SHELL}, comment="false")
    assert hub.comments == []


def test_on_a_fork_the_job_goes_on_and_the_summary_has_the_text(tmp_path, hub):
    run(tmp_path / "own", hub, {SETTINGS: HOOK})
    text = hub.comments.pop()["body"].partition("\n")[2]
    hub.may_write = False
    outputs, log = run(tmp_path / "fork", hub, {SETTINGS: HOOK})
    assert (outputs["status"], hub.comments) == ("0", [])
    verdict, table = text.removeprefix("#").split("\n\n")[:2]
    heading, _, opening = (tmp_path / "fork/summary").read_text().split("\n\n")[:3]
    assert (heading, opening) == (verdict, table.rstrip())
    assert re.search(r"(?m)^::notice .*pull-requests: write", log)


def test_five_hooks_and_three_servers_fit_one_screen(tmp_path, hub):
    servers = {f"server{n}": {"command": "npx", "args": ["-y", f"demo-{n}@1.0.0"]} for n in range(3)}
    run(tmp_path, hub, settings({f"m{n}": f"echo {n}" for n in range(5)}) | {".mcp.json": {"mcpServers": servers}})
    body = hub.comments[0]["body"]
    assert (len(rows(body)), len(body.splitlines())) == (8, 13)
    assert "`echo 4" in body


def test_the_repositorys_text_cannot_mention_link_or_format(tmp_path, hub):
    names = ["@someone", "`@a` @b `", "[a](https://a.invalid)", "<img src=x>", "**a** | b\n# c", "#1", "a\\|@c"]
    names += ["` GH-1 0123abcd", "x" * 180 + " @someone " + "y" * 40]
    servers = {name: {"command": "npx", "args": ["-y", f"demo-{n}"]} for n, name in enumerate(names)}
    run(tmp_path, hub, {"@team/<b>|www.a.invalid/.mcp.json": {"mcpServers": servers}})
    table = rows(hub.comments[0]["body"])
    assert len(table) == len(names)
    for row in table:
        assert row.count("<td>") == 4
        assert not re.search(r"[<@]|://|www\.|#\d|GH-1|0123abcd", re.sub(r"<code>.*?</code>|</?td>", "", row))


def test_a_flood_of_changes_stays_short_and_keeps_the_worst(tmp_path, hub):
    hooks = settings({f"m{n}": f"echo {n}" for n in range(300)})[SETTINGS]
    run(tmp_path, hub, {SETTINGS: hooks | SHELL})
    body = hub.comments[0]["body"]
    assert (len(rows(body)), "❌" in rows(body)[0]) == (15, True)


def test_only_its_own_comment_is_edited_on_whatever_page(hub):
    keep("first")
    ours = hub.comments.pop()["body"]
    for author in ("mallory", "other[bot]", None):
        hub.add(author, ours)
    hub.add(BOT, f"Another workflow quotes it:\n{ours}")
    for _ in range(230):
        hub.add("someone", "Looks good.")
    hub.add(BOT, ours)
    keep("second")
    keep("second")
    assert [entry["id"] for entry in hub.comments if "second" in entry["body"]] == [235]
    assert hub.writes == ["POST /issues/1/comments", "PATCH /issues/comments/235"]


def test_a_persons_token_and_another_job_each_have_their_own_comment(hub):
    keep("first")
    keep("second", topic="another")
    hub.owner = "someone"
    keep("third")
    keep("fourth")
    assert [entry["body"].split("\n")[1] for entry in hub.comments] == ["first", "second", "fourth"]


@pytest.mark.parametrize(
    ("status", "message", "headers", "wait"),
    [
        (403, "secondary rate limit", {"retry_after": "7"}, 7),
        (429, "", {"x_ratelimit_remaining": "0", "x_ratelimit_reset": "1030"}, 30),
        (403, "You have exceeded a secondary rate limit.", {}, 60),
    ],
)
def test_a_short_rate_limit_is_waited_out(hub, waits, monkeypatch, status, message, headers, wait):
    monkeypatch.setattr(comment.time, "time", lambda: 1000)
    hub.refusals.append((status, message, headers))
    keep("text")
    assert (waits, len(hub.comments)) == ([wait], 1)


@pytest.mark.parametrize(
    ("refusals", "cause", "waited"),
    [
        ([(403, "", {"x_ratelimit_remaining": "0", "x_ratelimit_reset": str(int(time.time()) + 9999)})], "rate", 0),
        ([(429, "", {"retry_after": "1"})] * 3, "rate limit", 2),
        ([(502, "", {})], "status 502", 0),
        ([(200, "not a list", {})], "no usable answer", 0),
    ],
)
def test_otherwise_it_gives_up_with_the_cause(hub, waits, refusals, cause, waited):
    hub.refusals += refusals
    with pytest.raises(comment.Refused, match=cause):
        keep("text")
    assert (len(waits), hub.comments) == (waited, [])
