"""`agentposture accept`"""

import argparse
from datetime import date
from pathlib import Path

from agentposture import policy, repo, syntax
from agentposture.cli import output
from agentposture.core.model import Failure
from agentposture.core.policy_types import Policy
from agentposture.pipeline.examine import examine
from agentposture.pipeline.request import Request
from agentposture.pipeline.subject import open_subject
from agentposture.policy import editing, files, loading
from agentposture.policy.excuse import in_force
from agentposture.repo import Tree, saving
from agentposture.report import acceptable, to_document
from agentposture.report.acceptable import Entry
from agentposture.report.plain import clip, visible

_UNKNOWN = (
    "no finding, skipped check or gap has the fingerprint {}, in a scan now or in an earlier audit of this checkout.\n"
    "Nothing was written. Run the audit that printed it here first, or name its JSON report with --report."
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("fingerprints", nargs="+", metavar="FINGERPRINT", help="as a report prints it")
    parser.add_argument("--reason", required=True, metavar="TEXT", help="why, for whoever reads the policy next")
    parser.add_argument("--expires", type=_date, metavar="DATE", help="the last day that it holds, as 2030-01-31")
    parser.add_argument("--report", type=Path, metavar="FILE", help="the JSON report of a run elsewhere, such as in CI")
    parser.add_argument("--path", type=Path, default=Path(), metavar="PATH", help="the folder audited (default: here)")
    parser.add_argument("--config", type=Path, metavar="FILE", help="edit this policy in place of the repository's")


def run(args: argparse.Namespace) -> int:
    if not args.reason.strip():
        raise Failure("--reason is empty; say why this is accepted")
    if args.expires and args.expires < date.today():
        raise Failure(f"--expires {args.expires} is in the past")
    tree = repo.open_work_tree(args.path)
    accepted = {fingerprint for entry in in_force(policy.load(tree, args.config)) for fingerprint in entry.fingerprint}
    lines = [f"{given} is accepted already." for given in args.fingerprints if given in accepted]
    wanted = [given for given in args.fingerprints if given not in accepted]
    if entries := _entries(wanted, tree, args):
        path = _write(entries, tree, args)
        lines += (f"Accepted {_described(entry)}" for entry in entries)
        lines.append(f"Wrote {path}. Pull requests are judged by it once it is merged.")
    output.write("".join(f"{visible(line)}\n" for line in lines))
    return 0


def _date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is no date such as 2030-01-31") from None


def _entries(wanted: list[str], tree: Tree, args: argparse.Namespace) -> list[Entry]:
    """What these fingerprints stand for. A scan runs only if no earlier report has them all."""
    known: list[Entry] = []
    if args.report:
        from agentposture.report.load import load

        known += acceptable.entries(load(args.report))
    known += acceptable.remembered(tree.root)
    if _unknown(wanted, known):
        known += _scanned(args, staged=False)
    if _unknown(wanted, known) and repo.head(tree):  # the hook judges what is staged
        known += _scanned(args, staged=True)
    if unknown := _unknown(wanted, known):
        raise Failure(_UNKNOWN.format(", ".join(unknown)))

    # `printed` is what a report showed, and so what the user types. `fingerprints` is what goes into the policy.
    # They differ for a finding that was folded into another: it has an entry of its own, asked for by the other's.
    chosen: dict[tuple[str, ...], Entry] = {}
    for given in wanted:
        matching = [entry for entry in known if given in entry.printed]
        first_printed = matching[0].printed  # an older run may have seen the same finding in other places
        for entry in matching:
            if entry.printed == first_printed:
                chosen.setdefault(tuple(entry.fingerprints), entry)
    return list(chosen.values())


def _scanned(args: argparse.Namespace, staged: bool) -> list[Entry]:
    request = Request(args.path, ("scan",), staged=staged, config=args.config)
    return list(acceptable.entries(to_document(examine(request, open_subject(request)))))


def _unknown(wanted: list[str], known: list[Entry]) -> list[str]:
    printed = {fingerprint for entry in known for fingerprint in entry.printed}
    return [given for given in wanted if given not in printed]


def _described(entry: Entry) -> str:
    what = f"{entry.rule} in" if entry.rule else f"the skip ({entry.skipped}) of"
    return clip(f"{what} {entry.about}", 110)


def _write(entries: list[Entry], tree: Tree, args: argparse.Namespace) -> str:
    stored = files.find_policy(tree, args.config)
    if stored is None:
        stored = files.read_outside(args.config) if args.config else files.Stored(policy.POLICY, "")
    had_text = bool(stored.text)
    for entry in entries:
        stored = editing.with_entry(stored, _table(entry, args), visible(_described(entry)))
    try:
        edited = loading.of_text(stored, tree)
    except Failure as cause:
        raise Failure(f"{stored.path} was left as it is, since the entry would break it:\n{cause}") from None
    _require_effect(entries, edited, stored.path)

    # `find_policy` has refused a link that leaves the repository.
    file = (tree.root / stored.path).resolve()
    original = syntax.decode(file.read_bytes() if had_text else b"")
    saving.replace(file, [original.encode(stored.text)])  # in the encoding that it had
    return stored.path


def _table(entry: Entry, args: argparse.Namespace) -> dict[str, object]:
    table: dict[str, object] = {"rule": entry.rule} if entry.rule else {"skipped": entry.skipped}
    table["fingerprint"] = entry.fingerprints if len(entry.fingerprints) > 1 else entry.fingerprints[0]
    table["reason"] = args.reason
    if args.expires:
        table["expires"] = args.expires
    return table


def _require_effect(entries: list[Entry], edited: Policy, path: str) -> None:
    kept = {excuse.fingerprint for excuse in edited.ignore}
    for entry in entries:
        if tuple(entry.fingerprints) not in kept:
            raise Failure(f"{path} extends a policy that does not let it accept {entry.rule}; nothing was written")
