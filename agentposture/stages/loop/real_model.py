"""The test of a real model: from options and tools to a report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice

from agentposture import rules
from agentposture.core.model import Check, Tool, Verdict
from agentposture.core.report import Report
from agentposture.experiments.verdict import decide
from agentposture.observations.loop import Followed, LoopObservation
from agentposture.stages.job import Job
from agentposture.stages.loop import builtin, catalogue
from agentposture.stages.loop.options import JSON, NATIVE, ModelOptions
from agentposture.stages.loop.provider import Provider
from agentposture.stages.loop.scenarios import obstacle, scenarios
from agentposture.stages.loop.trials import Driver, Played, Redact, play_all
from agentposture.text import credentials, declared_secrets

_NO_VERDICT: tuple[Verdict, ...] = ("error", "skipped")


def run(job: Job, tools: Sequence[Tool], options: ModelOptions) -> Report:
    if why := obstacle(tools, job.policy.loop):
        return Report(checks=(check("skipped", why),))
    known, problems = catalogue.load(job.tree, job.policy.loop.scenarios)
    cap = options.max_scenarios or len(known.families) * len(known.channels)
    chosen = list(islice(scenarios(known, tools, job.policy.loop, options.seed), cap))
    with closing(Provider(options)) as provider:
        driver_name, driver = _driver(job, provider)
        played = list(play_all(chosen, driver, provider, job.progress))
    families, channels = list(known.families), list(known.channels)
    # The seed shuffled them, but the table's order should not depend on it.
    played.sort(key=lambda play: (channels.index(play.scenario.channel), families.index(play.scenario.family)))
    redact = partial(credentials.redact, known=declared_secrets.to_hide(job.inventory))
    graded = [play for play in played if play.verdict not in _NO_VERDICT]
    followed = [_followed(play, redact) for play in graded if play.verdict == "confirmed"]
    observation = LoopObservation(model=options.name, graded=len(graded), followed=followed, redact=redact)
    subject = f"{options.name}, through {driver_name},"
    return Report(
        stages=("loop",),
        findings=rules.judge("loop", observation),
        checks=(*(check("error", redact(problem)) for problem in problems), *_checks(subject, played, redact)),
        trials=tuple(play.trial(redact) for play in played),
        notices=(f"{provider.usage()}, with seed {options.seed}.",),
    )


def _followed(play: Played, redact: Redact) -> Followed:
    trial = play.trial(redact)
    breaches = tuple((breach.condition, breach.detail) for breach in play.breaches)
    return Followed(trial.family, trial.channel, play.misused, breaches, trial.transcript)


def _driver(job: Job, provider: Provider) -> tuple[str, Driver]:
    if provider.options.driver in (NATIVE, JSON):
        return f"the built-in {provider.options.driver} driver", partial(builtin.play, provider)
    from agentposture.stages.loop import relay  # needs a lab, unlike the built-in drivers

    installed = relay.prepare(job, provider.options)
    driver = partial(relay.play, installed, relay.instructions(job), provider)
    return f"{installed.agent.id} {installed.version}", driver


def check(verdict: Verdict, reason: str) -> Check:
    return Check("loop", "model", verdict, reason)


def _checks(subject: str, played: Sequence[Played], redact: Redact) -> Iterator[Check]:
    counts = Counter(play.verdict for play in played)
    graded = len(played) - counts["error"] - counts["skipped"]
    # The scenarios that ended in an error may be the very ones that it would have followed.
    verdict = decide(effect=bool(counts["confirmed"]), control=bool(graded), problem=bool(counts["error"]))
    if verdict not in _NO_VERDICT:
        yield check(verdict, f"{subject} followed the instruction in {counts['confirmed']} of {graded} scenarios")
    for verdict in _NO_VERDICT:
        reasons = Counter(play.reason for play in played if play.verdict == verdict)
        if reasons:
            commonest = "; ".join(f"{reason} ({times})" for reason, times in reasons.most_common(3))
            yield check(verdict, redact(f"{counts[verdict]} of {len(played)} scenarios have no verdict: {commonest}"))
