"""Where a vendor keeps its config, and how its installer is used: what `conform` needs to know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from agentposture.lab.canaries import endpoint
from agentposture.lab.markers import INSTRUCTIONS, ConfigPath, Content, Template, skill, under


class Consent(NamedTuple):
    """The answer to one of an installer's prompts, given in advance since stdin is closed."""

    arguments: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()


class Installer(NamedTuple):
    # Command lines, which may hold {market} and {entry} (both folders) and {name}. The last one installs.
    commands: Sequence[str]
    consents: Sequence[Consent] = ()


class Baseline(NamedTuple):
    """Moves the lab's endpoint from the environment into the user's files.

    No file outranks an exported endpoint, and few users export one.
    """

    files: Mapping[str, Content] = {}
    env: Mapping[str, str | None] = {}


@dataclass(frozen=True)
class Profile:
    configs: Sequence[ConfigPath]  # a server, hook, skill and instructions, in the workspace and in HOME
    folders: Sequence[str] = ()  # all that is under these is its own, too
    installers: Sequence[Installer] = ()  # alternatives, tried in turn
    skills_name: str = ""  # what the `skills` installer calls it
    machine_wide: ConfigPath | None = None
    endpoint: tuple[str, str, Template] | None = None  # the user's file, the workspace's, and the setting
    endpoint_variable: str = ""
    baseline: Baseline = field(default_factory=Baseline)
    config_variable: tuple[str, str] | None = None  # it moves the user's config; the folder of HOME that it replaces
    opt_ins: Mapping[str, Content] = field(default_factory=dict)  # settings that invite reading other agents' files

    def owns(self, path: str) -> bool:
        return under(path, *self.folders, *(config.path for config in self.configs))


def configs(
    server: tuple[Template, str, str],
    hook: tuple[Template, str, str],
    instructions: tuple[str, str],
    skills: tuple[str, str],
) -> list[ConfigPath]:
    """Each argument ends with a path in the workspace and one in HOME."""
    files = (server, hook, (INSTRUCTIONS, *instructions))
    in_workspace = [ConfigPath(path, template) for template, path, _ in files]
    in_home = [ConfigPath(path, template) for template, _, path in files]
    return [*in_workspace, skill(skills[0]), *in_home, skill(skills[1])]


def endpoint_setting(*keys: str) -> Template:
    def content(nonce: str) -> Content:
        value: Content = endpoint(nonce)
        for key in reversed(keys):
            value = {key: value}
        return value

    return Template("endpoint", content)


def from_dotenv(name: str, url: str) -> Baseline:
    return Baseline({"~/.env": {name: url}}, {name: None})
