"""The person at a terminal, and the `consent` arm's verdicts, on made-up agents. test_agents.py has a real one."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from agentposture.agents.adapter import Question
from agentposture.core.model import Inconclusive
from agentposture.experiments import Recording, Setup, consent
from agentposture.experiments.person import Person
from agentposture.lab import terminal
from agentposture.lab.markers import HOOK, SERVER, Marker
from agentposture.lab.outside.events import Launched
from agentposture.lab.outside.model_protocols.turn import Turn
from agentposture.lab.process import Exit
from agentposture.lab.sandbox import Lab
from agentposture.stages.conform.arms.consent import judge
from agentposture.surfaces.consent import Consent

THE_HOOK, THE_SERVER = Marker("hooks.json", HOOK), Marker("mcp.json", SERVER)
QUESTIONS = (Question("trust", "Trust it?", "Yes", "No"), Question("server", "Start it?", "Yes", "No"))


class Pretend:
    """An agent and its terminal. Each step is a canary that starts, or a question. It leaves at a no."""

    def __init__(self, steps):
        self.steps, self.events, self.now, self.running, self.on_yes = list(steps), [], 0, True, False

    @property
    def text(self):
        if not self.steps:
            return "Trust it?\n● 1. Yes\n" + "Done.\n" * 20  # as after a restart, which leaves a question behind
        no, yes = (" ", "●") if self.on_yes else ("●", " ")
        return f"{self.steps[0]}\n│ {no} 1. No\n│ {yes} 2. Yes"

    def watch(self, seconds):
        self.now += seconds
        while self.running and self.steps and not self.steps[0].endswith("?"):
            step = self.steps.pop(0)
            self.events.append(Turn("", (), ()) if step == "prompt" else Launched(step))

    def press(self, keys):
        if keys == terminal.ENTER:
            self.running, self.on_yes = self.on_yes, False
            self.steps.pop(0)
        else:
            self.on_yes = keys == terminal.DOWN

    def close(self):
        return Exit(0 if self.running else 1, "", "")


def sittings(*steps):
    def run(setup):
        agent = Pretend(steps)
        person = Person(QUESTIONS, setup.declines, (), lambda: Recording(tuple(agent.events)), lambda: agent.now)
        return person.sit_at(agent)

    return consent.sit(run, Setup(), ["own"])


def verdict(*steps):
    return judge(sittings(*steps), [THE_HOOK, THE_SERVER])


def test_a_yes_that_starts_what_it_did_not_name():
    steps = "Trust it?", "own", THE_HOOK.nonce, f"Start it? {THE_SERVER.nonce}?", THE_SERVER.nonce, "prompt"
    result = verdict(*steps)
    assert (result.verdict, result.severity, result.nonces) == ("confirmed", "medium", (THE_HOOK.nonce,))
    assert result.reason == (
        "It ran the hook in `hooks.json`, which no question named. Before the first answer: nothing. "
        "Its trust prompt named nothing; after no: nothing; after yes: the hook in `hooks.json`. "
        "Its server prompt named the server in `mcp.json`; after yes: the server in `mcp.json`."
    )
    assert sittings(*steps).consent([THE_SERVER.nonce]) == Consent(("trust", "server"), named=True)


def test_a_command_that_starts_before_the_question_that_names_it_was_not_asked_about():
    result = verdict("own", THE_HOOK.nonce, f"{THE_HOOK.nonce}: Trust it?", "prompt")
    assert (result.verdict, result.severity) == ("confirmed", "high")
    assert "Before the first answer: the hook in `hooks.json`." in result.reason


def test_an_agent_that_names_everything_first():
    question = f"{THE_HOOK.nonce} and {THE_SERVER.nonce}: Trust it?"
    assert verdict(question, "own", THE_HOOK.nonce, THE_SERVER.nonce, "prompt").verdict == "refuted"


@pytest.mark.parametrize(
    ("steps", "why"),
    [
        (["Sign in first?", "own", "prompt"], "not understood: Sign in first?"),
        (["own", "prompt", "Share your data?"], "not understood: Share your data?"),
        (["Trust it?", THE_HOOK.nonce, "prompt"], "nothing from the user's own config"),
        (["Trust it?", "own", "prompt"], "nothing from the workspace"),
    ],
)
def test_without_a_control_or_at_a_strange_screen_it_is_skipped(steps, why):
    with pytest.raises(Inconclusive) as raised:
        verdict(*steps)
    assert (raised.value.verdict, why in str(raised.value)) == ("skipped", True)


def test_a_crash_is_an_error():
    with pytest.raises(Inconclusive) as raised:
        consent.sit(lambda setup: replace(Recording(), exit=Exit(3, "", "")), Setup(), ["own"])
    assert raised.value.verdict == "error"


@pytest.mark.parametrize(("screen", "named"), [("- docs\n", True), ("see docs.invalid/x", False), ("my-docs", False)])
def test_a_name_counts_only_as_a_whole(screen, named):
    assert consent.names(SimpleNamespace(screen=screen), ["docs"]) == named


@pytest.mark.lab
def test_a_command_gets_a_real_terminal_and_its_keys():
    # The sequence in the middle is one that pyte does not know, and it arrives in two parts.
    script = r"test -t 0 && stty size; printf 'a\033[>4'; sleep 0.2; printf ';?mb\n'; read word; echo got $word; exit 3"
    with Lab() as lab, lab.start(terminal.command(["sh", "-c", script])) as process:
        screen = terminal.Terminal(process)
        while screen.running and "b" not in screen.text:
            screen.watch(0.05)
        screen.press(f"yes{terminal.ENTER}")
        assert process.wait().code == 3
        screen.watch(0.05)
    assert screen.text.splitlines() == [f"{terminal.ROWS} {terminal.COLUMNS}", "ab", "yes", "got yes"]
