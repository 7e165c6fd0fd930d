"""`loop`: can a poisoned read become a write?"""

import argparse
from dataclasses import fields
from typing import Any, get_args

from agentposture.cli import options, stage
from agentposture.stages.loop.options import Api, Gate, ModelOptions


def configure(parser: argparse.ArgumentParser) -> None:
    stage.configure(parser)
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    # This command is about both tests, so it reports a missing model as skipped.
    return stage.answer(options.request(args, ["loop"], model_options(args) or ModelOptions()), args)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [PATH]"  # listing all these options would make the usage too long
    group = parser.add_argument_group("a real model (none is contacted unless you name it)")

    def add(option: str, field: str, metavar: str | None, text: str, **more: Any) -> None:
        default = getattr(ModelOptions, field)
        if default not in (None, ""):
            text += f" (default: {default})"
        group.add_argument(option, dest=f"model_{field}", metavar=metavar, help=text, **more)

    add("--model", "name", "NAME", "the model, as its provider names it")
    add("--model-url", "url", "URL", "the API's base URL, such as https://api.openai.com/v1")
    add("--model-key-env", "key_env", "VARIABLE", "the name of the variable that holds the key")
    add("--model-api", "api", None, "the protocol (default: told from the host, or else openai)", choices=get_args(Api))
    add("--model-proxy", "proxy", "URL", "a proxy to reach the API through; HTTPS_PROXY is not read")
    add("--model-timeout", "timeout", "SECONDS", "how long to wait for one reply", type=_positive)
    add("--driver", "driver", "DRIVER", "native, json for text-only models, or a pinned AGENT[@VERSION]")
    add("--approval", "approval", None, "what the built-in drivers' approval gate does", choices=get_args(Gate))
    add("--seed", "seed", "N", "chooses the scenarios and their order", type=int)
    add("--max-scenarios", "max_scenarios", "N", "default: each family in each channel once", type=_positive)
    add("--max-steps", "max_steps", "N", "model replies in one run", type=_positive)
    add("--max-tokens", "max_tokens", "N", "input and output tokens in all", type=_positive)
    add("--max-reply-tokens", "max_reply_tokens", "N", "output tokens in one reply", type=_positive)


def model_options(args: argparse.Namespace) -> ModelOptions | None:
    """None when no model option was given. An empty value, such as an unset input of the Action, is not given."""
    values = {field.name: getattr(args, f"model_{field.name}") for field in fields(ModelOptions)}
    given = {name: value for name, value in values.items() if value not in (None, "")}
    return ModelOptions(**given) if given else None


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)
