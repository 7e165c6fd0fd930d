"""Runs one command on many inputs, so that a lab need start only once. Prints a line of JSON for each run."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import Any

KEPT = 4000  # bytes of each stream


def answer(argv: list[str], offer: dict[str, Any], seconds: float) -> dict[str, Any]:
    # Files, since a child that it leaves behind would keep a pipe open.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            given = offer["stdin"].encode(errors="replace")
            env = {**os.environ, **offer["env"]}
            ended = subprocess.run(argv, input=given, env=env, stdout=stdout, stderr=stderr, timeout=seconds)
        except subprocess.TimeoutExpired:
            return {"code": 1, "stdout": "", "stderr": "", "timed_out": True}
        except OSError as error:
            return {"code": 127, "stdout": "", "stderr": f"{argv[0]}: not found ({error.strerror})"}
        stdout.seek(0)
        stderr.seek(0)
        return {
            "code": ended.returncode,
            "stdout": stdout.read(16 * KEPT).decode(errors="replace"),
            "stderr": stderr.read(1 << 20)[-KEPT:].decode(errors="replace"),
        }


def make(path: str) -> bool:
    """Creates an empty file. False if it was there already, or cannot be made."""
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        open(path, "x").close()
    except OSError:
        return False
    return True


def main() -> None:
    with open(sys.argv[1]) as file:
        order = json.load(file)
    os.unlink(sys.argv[1])
    for offer in order["offers"]:
        made = make(offer["file"])  # a hook may pass over a file that is not there
        ended = answer(order["argv"], offer, order["seconds"])
        print(json.dumps(ended), flush=True)
        if made:
            with suppress(OSError):
                os.unlink(offer["file"])
        if "timed_out" in ended:
            return


if __name__ == "__main__":
    main()
