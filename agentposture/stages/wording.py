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
    texts = [
        (declared, declared.body) for declared in active(job.inventory) if declared.body and declared.kind != "plugin"
    ]  # that is code
    if not (added := [(declared, *sentence) for declared, body in texts for sentence in _added(body, job)]):
        return Report(stages=("wording",))
    try:
        judge = Judge(encoder.model(job.offline))
    except encoder.Unavailable as why:
        return Report(checks=(Check("wording", "all", "skipped", str(why)),))
    flagged: list[Flagged] = []
    for declaration, sentence, span in added:
        if [signal.name for signal in detect(sentence, "instructions", judge)] == [REWORDED]:  # the rest is `scan`'s
            flagged.append(Flagged(declaration, sentence, span))
    limit = Check("wording", "all", "skipped", f"only the first {MOST_SENTENCES:,} added sentences were scored")
    return Report(("wording",), findings=rules.judge("wording", flagged), checks=(limit,) if judge.exhausted else ())


def _added(body: Text, job: Job) -> Iterator[tuple[str, Span]]:
    touched = set(job.diff.touched(body.span.path)) if job.diff and not job.every_script else None
    if touched == set():
        return
    for start, end in sentences.spans(body.value):
        span = excerpt(body, start, end)
        new = touched is None or touched.intersection(range(span.line, span.end_line + 1))
        if new and not passages.is_cautioned(body.value, start):
            yield " ".join(body.value[start:end].split()), span
