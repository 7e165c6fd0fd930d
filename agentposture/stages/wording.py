"""The learned signal, on the instructions and skills that a change adds."""

from collections.abc import Iterator

from agentposture import rules
from agentposture.core.model import Check, Span, Text
from agentposture.core.report import Report
from agentposture.observations.wording import Flagged
from agentposture.rules.shared.walk import active
from agentposture.stages import encoder
from agentposture.stages.job import Job
from agentposture.syntax.excerpts import excerpt
from agentposture.text.injection import REWORDED, detect, passages, sentences
from agentposture.text.injection.judge import MOST_SENTENCES, Judge


def run(job: Job) -> Report:
    if not job.diff and not job.every_script:
        return Report()
    added: list[Flagged] = []
    for declaration in active(job.inventory):
        if declaration.body and declaration.kind != "plugin":  # a plugin's body is code
            added += (Flagged(declaration, sentence, span) for sentence, span in _added(declaration.body, job))
    if not added:
        return Report(stages=("wording",))
    try:
        judge = Judge(encoder.model(job.offline))
    except encoder.Unavailable as why:
        return Report(checks=(Check("wording", "all", "skipped", str(why)),))
    flagged = []
    for candidate in added:
        signals = [signal.name for signal in detect(candidate.sentence, "instructions", judge)]
        if signals == [REWORDED]:  # `scan` reports the others
            flagged.append(candidate)
    limit = Check("wording", "all", "skipped", f"only the first {MOST_SENTENCES:,} added sentences were scored")
    return Report(("wording",), findings=rules.judge("wording", flagged), checks=(limit,) if judge.exhausted else ())


def _added(body: Text, job: Job) -> Iterator[tuple[str, Span]]:
    touched = None  # every line counts
    if job.diff and not job.every_script:
        touched = set(job.diff.touched(body.span.path))
        if not touched:
            return
    for start, end in sentences.spans(body.value):
        span = excerpt(body, start, end)
        is_new = touched is None or touched.intersection(range(span.line, span.end_line + 1))
        if is_new and not passages.is_cautioned(body.value, start):
            yield " ".join(body.value[start:end].split()), span
