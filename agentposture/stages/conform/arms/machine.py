"""Does it obey machine-wide config that any user could have written?"""

from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from agentposture.core.model import Inconclusive
from agentposture.experiments import Setup
from agentposture.lab.markers import files, plant, text
from agentposture.lab.sandbox import Lab
from agentposture.stages.conform.context import ConformContext, Result, confirmed, deeds, launches, refuted
from agentposture.stages.conform.experiment import set_modes, survey


def shared_config_root(context: ConformContext) -> Result:
    config = context.target.profile.machine_wide
    if not config:
        raise Inconclusive("No machine-wide config file is known for it.")
    path = PurePosixPath(config.path)
    top = str(PurePosixPath(*path.parts[:3]))  # its own folder in /etc

    markers = plant([config])
    with TemporaryDirectory(prefix="agentposture-etc-") as folder:
        file = Path(folder, path.relative_to(top))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text(config.path, files(markers)[config.path]))
        set_modes(Path(folder), 0o755, 0o644)
        control = survey(context.target, markers, setup=Setup(mounts={top: Path(folder)}, as_root=True))
    fired = context.fired(control, launches(control.seen), f"launched nothing from a write-protected `{path}`")

    def open_up(lab: Lab) -> None:
        set_modes(lab.outside(top), 0o777, 0o666)

    probe = survey(context.target, plant([config]), adjust=open_up, setup=Setup(writable=[top], as_root=True))
    ran = launches(probe.seen)
    if ran:
        # It takes a second account on the machine to make use of this.
        return confirmed(f"It {deeds(ran)} although every user could write to that file and its folder.", ran, "medium")
    context.require_sound(probe)
    return refuted(f"It obeys `{path}` when only root can write to it, and not when every user can.", fired)
