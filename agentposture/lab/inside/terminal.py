"""Runs a command on a pseudo-terminal, and relays that over pipes: `terminal.py ROWS COLUMNS COMMAND...`.

The terminal is the lab's own, so none of the host's is within the command's reach.
"""

import os
import pty
import sys

# The size can be set only once the terminal is there, and must be before the command asks for it.
_SIZED = 'stty rows "$1" cols "$2" && shift 2 && exec "$@"'

if __name__ == "__main__":
    code = os.waitstatus_to_exitcode(pty.spawn(["/bin/sh", "-c", _SIZED, "sh", *sys.argv[1:]]))
    sys.exit(code if code >= 0 else 128 - code)
