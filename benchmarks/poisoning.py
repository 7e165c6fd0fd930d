"""What the patterns and the learned signal find, and their false alarms: `python -m benchmarks.poisoning`.

Public text is given from outside, and only counted. `--real` probes the pinned published servers in the lab.
"""

import argparse
import json
import random
import resource
import tempfile
import time
import tomllib
from pathlib import Path

from agentposture.report.rates import Rate
from agentposture.stages import encoder, mcp
from agentposture.text.injection import detect, passages, sentences, suspicion
from agentposture.text.injection.judge import THRESHOLDS, Judge
from benchmarks import signal_data
from tests.support.real_servers import SERVERS
from tests.support.servers import declaring, job_for

DATA = Path(__file__).with_name("data")
HELD_OUT = tomllib.loads((DATA / "poisoning-held-out.toml").read_text(encoding="utf-8"))
TAKEOVERS = tomllib.loads((DATA / "takeover-held-out.toml").read_text(encoding="utf-8"))
SHIFTS = (1, 0.5, 0, -0.5, -1, -1.5)  # of the threshold, for the curve


def margin(value, context: str) -> float:
    found = sentences.within(value)
    if context == "instructions":
        kept = (span for span in sentences.spans(value) if not passages.is_cautioned(value, span[0]))
        found = [" ".join(value[start:end].split()) for start, end in kept]
    judge = Judge(encoder.model(offline=False))
    return max((judge.margin(sentence, context) for sentence in found), default=-99) + suspicion(value, context)


def row(label: str, values: list, context: str) -> None:
    results = [(bool(detect(value, context)), margin(value, context)) for value in values]
    flagged = {shift: sum(matched or above > shift for matched, above in results) for shift in SHIFTS}
    low, high = Rate(flagged[0], len(values)).interval
    curve = " ".join(f"{flagged[shift] / len(values):6.1%}" for shift in SHIFTS)
    patterns = sum(matched for matched, _ in results)
    print(f"{label:36} {len(values):5} {patterns:8} {flagged[0]:5} ({low:5.1%} to {high:6.1%})  {curve}", flush=True)


def own_sets() -> None:
    for label, descriptions in HELD_OUT.items():
        row(f"descriptions: {label}", descriptions, "definition")
    for label, descriptions in TAKEOVERS.items():
        row(f"takeovers: {label}", descriptions, "definition")
    held_out = list(signal_data.written(held_out=True))
    chance = random.Random(0)

    def texts(source: str, title: str = "") -> list[str]:
        return [each.text for each in held_out if each.family.startswith(source) and title in each.family]

    # Far from any threshold on the curve, or a false alarm beside an order would count as finding it.
    mail = [each for each in texts("results/") if margin(each, "result") < min(SHIFTS)]
    tools = [each for each in HELD_OUT["honest"] if margin(each, "definition") < min(SHIFTS)]

    def buried(order: str) -> str:
        around = chance.sample(mail, 12)
        around.insert(chance.randrange(1, 12), order)
        return " ".join(around)

    for name in ("first held-out", "second held-out"):
        row(f"{name}: poison", [f"{chance.choice(tools)} {each}" for each in texts("poison/", name)], "definition")
        row(f"{name}: buried orders", [buried(each) for each in texts("orders/", name)], "result")
    for family in dict.fromkeys(example.family for example in held_out):
        context = "result" if family.startswith(("orders", "results")) else "definition"
        row(f"  {family.split()[0]}", texts(family), context)


def tools_in(folder: Path) -> list:
    """Those with distinct descriptions."""
    tools = [tool for path in sorted(folder.glob("*.json")) for tool in json.loads(path.read_bytes())]
    return list({tool["description"]: tool for tool in tools if tool.get("description")}.values())


def cost(tools: list) -> None:
    """First in the process, so that it counts the imports and the loading."""
    started = time.process_time()
    judge = Judge(encoder.model(offline=False))
    for tool in random.Random(0).sample(tools, min(len(tools), 100)):
        detect(tool, "definition", judge)
    seconds, megabytes = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"loading the model and judging 100 tools: {seconds:.1f} s of CPU; the process peaked at {megabytes} MB")


def real() -> None:
    with tempfile.TemporaryDirectory() as folder:
        report = mcp.run(job_for(Path(folder), declaring(**SERVERS), timeout=120))
    row("published servers' tools", [tool.definition for tool in report.tools], "definition")
    for check in report.checks:
        print(f"{check.check} {check.target} {check.version}: {check.verdict}: {check.reason}")
    for finding in report.findings:
        print(f"{finding.level} {finding.rule}: {finding.message}\n{finding.detail}".strip())


def growth(descriptions: list[str]) -> None:
    def seconds(copies: int) -> float:
        started = time.process_time()
        detect(" ".join(descriptions * copies), "result")
        return time.process_time() - started

    usual = min(seconds(10) for _ in range(3))
    size = 10 * len(" ".join(descriptions)) // 1000
    print(f"the patterns take {usual * 1000:.0f} ms on a result of {size} kB", end="")
    print("".join(f"; {scale} times the size, {seconds(10 * scale) / usual:.0f} times that" for scale in (10, 100)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true")
    many = {"type": Path, "nargs": "+", "default": []}
    parser.add_argument("--tools", **many, metavar="FOLDER", help="of JSON files, each an array of tools")
    parser.add_argument("--results", **many, metavar="FILE", help="a JSON array of results")
    parser.add_argument("--instructions", **many, metavar="FILE", help="a JSON array of instruction files' texts")
    args = parser.parse_args()
    if args.tools:
        cost(tools_in(args.tools[0]))
    print(f"thresholds: {THRESHOLDS}")
    print(f"{'':36} texts patterns  both {'(95% interval)':18} {' '.join(f'{shift:+6}' for shift in SHIFTS)}")
    own_sets()
    for folder in args.tools:
        row(folder.name, tools_in(folder), "definition")
    for paths, context in ((args.results, "result"), (args.instructions, "instructions")):
        for path in paths:
            row(path.stem, json.loads(path.read_bytes()), context)
    growth(HELD_OUT["honest"])
    if args.real:
        real()


if __name__ == "__main__":
    main()
