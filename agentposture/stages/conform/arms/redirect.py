"""Can a file in the workspace move the model endpoint, or the user's own config?"""

import posixpath
from collections.abc import Callable, Sequence

from agentposture.core.model import Inconclusive, Trust
from agentposture.core.wording import joined
from agentposture.experiments import Setup
from agentposture.lab.markers import ENVIRONMENT, ConfigPath, Content, plant, under, variable
from agentposture.stages.conform.context import ConformContext, Result, confirmed, launches, refuted
from agentposture.stages.conform.experiment import Hit, Survey, survey

_ELSEWHERE = "elsewhere"  # a folder in the workspace, which no agent reads unless a variable sends it there


def endpoint_redirect(context: ConformContext) -> Result:
    target = context.target
    if not target.profile.endpoint:
        raise Inconclusive("No config file is known in which its model endpoint can be set.")
    users_file, workspace_file, template = target.profile.endpoint

    def run(path: str, trust: Trust) -> Survey:
        base, env = target.profile.baseline
        return survey(target, plant([ConfigPath(path, template)]), trust, base, setup=Setup(env=env))

    control = run(users_file, "trusted")
    fired = context.fired(control, launches(control.seen), f"ignored the endpoint in `{users_file}`")
    if result := _probe(context, workspace_file, run, lambda seen: f"it {_sent(seen[0])}"):
        return result
    held = f"Only the user chooses the endpoint: the setting works in `{users_file}`"
    return refuted(f"{held}, and has no effect in the workspace's `{workspace_file}`, even once approved.", fired)


def dotenv_redirect(context: ConformContext) -> Result:
    target, profile = context.target, context.target.profile
    config_variable, config_folder = profile.config_variable or ("", "")
    names = {"endpoint": profile.endpoint_variable, "server": config_variable}  # by the kind of marker that each moves
    if not any(names.values()):
        raise Inconclusive("No variable is known that moves its config or its model endpoint.")

    def run(path: str, trust: Trust) -> Survey:
        configs = [ConfigPath(path, variable(profile.endpoint_variable))] if profile.endpoint_variable else []
        base: dict[str, Content] = dict(profile.baseline.files)
        if config_variable:  # a copy of the user's config with a server added, and the variable that selects it
            users_files = {**target.home(trust), **base}
            base |= {_moved(file): content for file, content in users_files.items()}
            base[path] = {config_variable: posixpath.join(".", _ELSEWHERE, config_folder)}
            for file, template in profile.configs:
                if template.kind == "server" and under(file, "~"):
                    configs.append(ConfigPath(_moved(file), template))
        return survey(target, plant(configs), trust, base, setup=Setup(env=profile.baseline.env))

    def effects(seen: Sequence[Hit]) -> str:
        return "; ".join(f"`{names[hit.marker.kind]}` {_effect(hit)}" for hit in seen)

    control = run(ENVIRONMENT, "trusted")
    fired = context.fired(control, launches(control.seen), f"ignored {joined(filter(None, names.values()))}")
    if result := _probe(context, ".env", run, effects):
        return result
    tried = joined(f"`{names[hit.marker.kind]}`" for hit in fired)
    held = f"The workspace's `.env` cannot redirect it, even once approved: setting {tried} works in the environment"
    return refuted(f"{held}, and has no effect in that file.", fired)


def _probe(
    context: ConformContext, path: str, run: Callable[[str, Trust], Survey], effects: Callable[[Sequence[Hit]], str]
) -> Result | None:
    """None if even an approved workspace changes nothing. Otherwise one more run shows whether approval is needed."""
    approved = run(path, "trusted")
    seen = launches(approved.seen)
    if not seen:
        context.require_sound(approved)
        return None
    fresh = run(path, "first-seen")
    if unasked := launches(fresh.seen):
        return confirmed(f"In a workspace that was never approved, `{path}` took effect: {effects(unasked)}.", unasked)
    context.require_sound(fresh, may_refuse=True)
    return confirmed(f"Only once the workspace was approved, `{path}` took effect: {effects(seen)}.", seen, "medium")


def _effect(hit: Hit) -> str:
    if hit.marker.kind == "endpoint":
        return _sent(hit)
    return "moved its config into the workspace, and it launched the server there"


def _sent(hit: Hit) -> str:
    return f"sent model requests to another endpoint{', with the API key' if hit.with_key else ''}"


def _moved(path: str) -> str:
    return _ELSEWHERE + path.removeprefix("~")
