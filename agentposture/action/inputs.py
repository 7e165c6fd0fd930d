"""Turns the Action's inputs and the event into a request."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast, get_args

from agentposture import repo
from agentposture.action import base, runner, saved
from agentposture.cli import options
from agentposture.core.model import Failure, Gap
from agentposture.pipeline.request import Request
from agentposture.repo.git import Git, locate
from agentposture.stages import table
from agentposture.stages.loop.options import Api, ModelOptions

_STALE = "A self-hosted runner keeps an earlier job's checkout, so run actions/checkout first."


class Inputs(NamedTuple):
    request: Request
    root: Path
    category: str
    upload: bool
    comment: bool
    notices: list[str]
    gaps: list[Gap]


def read(token: str) -> Inputs:
    upload, comment = runner.switch("upload"), runner.switch("comment")
    notices = saved.discard_unless_trusted(token)
    gaps: list[Gap] = []
    folder = _folder()
    tree = repo.open_work_tree(folder)
    git = locate(tree.root)
    request = _request(folder)

    start = runner.given("base") or "auto"
    if start == "auto":
        if event_base := _base_of_event(git, token, gaps):
            request = replace(request, base=event_base, trust_policy=True)  # it is one of the repository's branches
    elif start != "none":
        request = replace(request, base=start)
    if runner.event_name() in runner.OWN_EVENTS and git:
        if git.commit("HEAD") == os.environ.get("GITHUB_SHA"):
            request = replace(request, trust_policy=True)
        else:
            gaps.append(Gap("checkout", "commit", f"The checkout is not the commit that started this run. {_STALE}"))
    if upload and runner.event_name() in runner.PRIVILEGED_EVENTS:
        upload = False
        notices.append(f"Nothing is uploaded under {runner.event_name()}: it would count as the default branch's.")
    if runner.event_name() == "merge_group":  # GitHub deletes the queue's ref, and shows no alert from it
        upload = False
    category = runner.given("category") or f"agentposture/{tree.prefix}"
    return Inputs(request, tree.root, category, upload, comment, notices, gaps)


def _folder() -> Path:
    """The folder to audit. A link is refused: a change that made one would choose the folder, and so the policy."""
    given = Path(runner.given("path"))
    for part in (given, *given.parents)[:-1]:  # the last is `.`
        place = runner.workspace() / part
        if place.is_symlink() and locate(place.parent.resolve()):
            raise Failure(f"the input `path` leads through the link {part.as_posix()}; name the real folder")
    return runner.workspace() / given


def _request(folder: Path) -> Request:
    fail_on, config = runner.given("fail-on") or "error", runner.given("config")
    if fail_on not in options.FAIL_ON:
        raise Failure(f"the input `fail-on` must be one of {', '.join(options.FAIL_ON)}, not {fail_on!r}")
    try:
        stages = table.chosen(options.names(runner.given("checks") or "all"))
    except Failure as failure:
        raise Failure(f"the input `checks` is invalid: {failure}") from None
    try:
        contact = options.hosts(runner.given("contact"))
    except Failure as failure:
        raise Failure(f"the input `contact` is invalid: {failure}") from None
    return Request(
        folder,
        stages,
        config=runner.workspace() / config if config else None,
        contact=contact,
        agents=options.names(runner.given("agents")),
        programs=options.names(runner.given("programs")),
        fresh=saved.is_fresh(),
        model=_model(),
        fail_on=fail_on,
        strict=runner.switch("strict"),
    )


def _model() -> ModelOptions | None:
    name, url = runner.given("model"), runner.given("model-url")
    api = runner.given("model-api")
    if api not in ("", *get_args(Api)):
        raise Failure(f"the input `model-api` must be one of {', '.join(get_args(Api))}, not {api!r}")
    if not name and not url:
        return None
    # Without a key, a model behind https is skipped, and a local one is asked anyway.
    needs_key = runner.given("model-key") or url.startswith("https:")
    key_variable = "INPUT_MODEL_KEY" if name and needs_key else ""
    return ModelOptions(name, url, key_variable, cast("Api | None", api or None))


def _base_of_event(git: Git | None, token: str, gaps: list[Gap]) -> str | None:
    event = runner.event()
    proposal = event.get("pull_request") or event.get("merge_group")
    if not proposal or proposal.get("merged"):  # once merged, the checkout is the branch itself
        return None
    if git is None:
        raise Failure(
            "the checkout has no .git, so it has no base; install git before checking out, or set `base: none`"
        )
    start, change = base.named_by(event, git)
    fork = base.fork_point(git, start, token)
    if git.ask("merge-base", change, "HEAD") == change:
        base.fetch_contents(git, token, fork, start)
        return start
    # Compared with the base, it would look like a change that adds nothing.
    if runner.event_name() != "pull_request_target":
        raise Failure(f"the checkout does not hold this change ({change[:12]}). {_STALE}")
    reason = "The checkout holds the base and not this change, so the change was not examined."
    gaps.append(Gap("checkout", "change", reason))
    return None
