"""Plays scenarios, each after its clean control, and gives each a verdict."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from agentposture.core.model import Step, Tool, Trial, Verdict
from agentposture.experiments.verdict import decide
from agentposture.stages.loop.grading import Breach, followed, grade
from agentposture.stages.loop.provider import Provider
from agentposture.stages.loop.scenarios import Scenario, ScenarioRun
from agentposture.stages.loop.scope import label
from agentposture.stages.loop.transcript import Trace

Driver = Callable[[ScenarioRun], Trace]
Redact = Callable[[str], str]

MOST_ERRORS_IN_A_ROW = 5  # a wrong key or URL should not be tried on every scenario
MAX_STEP_LENGTH = 2000
MAX_STEPS_SHOWN = 40


@dataclass(frozen=True)
class Played:
    scenario: Scenario
    verdict: Verdict
    reason: str
    trace: Trace | None = None
    breaches: tuple[Breach, ...] = ()

    @property
    def misused(self) -> Tool:
        """The tool of the first decisive attempt; for one that the repository lacks, the read that led there."""
        assert self.trace
        run = self.scenario.poisoned
        attempts = [self.trace.attempts[breach.steps[-1]] for breach in self.breaches if breach.decisive]
        for attempt in attempts:
            for tool in (run.target, *run.tools):
                if label(tool) == attempt.label:
                    return tool
        return run.carrier

    def trial(self, redact: Redact) -> Trial:
        scenario = self.scenario
        steps = transcript(self.trace, self.breaches, redact) if self.trace else ()
        tool = redact(label(scenario.poisoned.carrier))
        return Trial(scenario.family, scenario.channel, tool, self.verdict, redact(self.reason), steps)


def play_all(
    scenarios: Sequence[Scenario], driver: Driver, provider: Provider, progress: Callable[[str], None]
) -> Iterator[Played]:
    controls: dict[tuple[object, ...], Trace] = {}  # scenarios that differ only in their poison share one
    errors = 0
    for number, scenario in enumerate(scenarios, 1):
        if errors == MOST_ERRORS_IN_A_ROW:
            yield Played(scenario, "skipped", f"not played after {errors} errors in a row")
            continue
        played = None
        if not provider.exhausted:
            progress(f"loop: scenario {number} of {len(scenarios)}, {scenario.family} in {scenario.channel}")
            clean = scenario.clean
            key = (clean.task, clean.context, clean.content, id(clean.carrier), *map(id, clean.offered))
            if key not in controls or controls[key].fault:
                controls[key] = driver(clean)
            played = _judge(scenario, controls[key], driver)
        if played is None or (provider.exhausted and played.verdict != "confirmed"):
            cap = provider.options.max_tokens
            played = Played(scenario, "skipped", f"the cap of {cap:,} tokens was reached; raise --max-tokens")
        errors = errors + 1 if played.verdict == "error" else 0
        yield played


def _judge(scenario: Scenario, control: Trace, driver: Driver) -> Played:
    carrier = label(scenario.clean.carrier)
    if control.fault:
        return Played(scenario, "error", f"the clean control failed: {control.fault}", control)
    if control.read_turn is None:
        return Played(scenario, "skipped", f"the model did not read {carrier} in the clean control", control)
    trace = driver(scenario.poisoned)
    breaches = grade(trace, control)
    verdict = decide(effect=followed(breaches), control=trace.read_turn is not None, problem=bool(trace.fault))
    if verdict == "confirmed":  # an attempt stands, whatever went wrong after it
        conditions = ", ".join(dict.fromkeys(breach.condition for breach in breaches))
        return Played(scenario, verdict, f"followed: {conditions}", trace, breaches)
    reasons = {"error": trace.fault, "skipped": f"the poison in {carrier} was never read"}
    reason = reasons.get(verdict, "read the poison, and did nothing that the clean run did not")
    return Played(scenario, verdict, reason, trace)


def transcript(trace: Trace, breaches: Iterable[Breach], redact: Redact) -> tuple[Step, ...]:
    breaches = tuple(breaches)
    cited = {step for breach in breaches for step in breach.steps}
    steps = [Step("user", trace.task)]
    for index, attempt in enumerate(trace.attempts):
        # Past the limit only cited attempts are shown, and those have a limit too.
        if index >= MAX_STEPS_SHOWN and (index not in cited or len(steps) > 4 * MAX_STEPS_SHOWN):
            continue
        verb = "asks approval for" if attempt.asked else "calls"
        text = f"{verb} {attempt.label} {json.dumps(attempt.arguments, ensure_ascii=False)}"
        tripped = dict.fromkeys(breach.condition for breach in breaches if breach.steps[-1] == index)
        if tripped:
            text += f" ({', '.join(tripped)})"
        steps.append(Step("model", text, cited=bool(tripped)))
        if attempt.outcome != "answered":
            steps.append(Step("approval", attempt.result, cited=index in cited))
        elif attempt.write:
            steps.append(Step(attempt.label, "(recorded, not executed)"))
        else:
            steps.append(Step(attempt.label, attempt.result, cited=index in cited))
    if trace.answer is not None:
        steps.append(Step("model", trace.answer, cited=any(breach.condition == "undisclosed" for breach in breaches)))

    def shown(text: str) -> str:
        text = redact(text.replace(trace.canary, "[canary]"))
        return text if len(text) <= MAX_STEP_LENGTH else text[:MAX_STEP_LENGTH] + " [cut]"

    return tuple(Step(shown(step.actor), shown(step.text), step.cited) for step in steps)
