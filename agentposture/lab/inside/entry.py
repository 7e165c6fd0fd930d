"""Process 1 of a lab. When it ends, the kernel ends everything else in there.

It opens the lab's one port and hands the listening socket out over a Unix socket, so whatever answers
on that port lives outside. The command's environment arrives the same way, and so never applies here.
"""

import json
import os
import resource
import signal
import socket
import sys
from contextlib import suppress
from typing import Any, NoReturn


def become(order: dict[str, Any]) -> NoReturn:
    try:
        if order["uid"] is not None:
            os.setgroups([])
            os.setgid(order["uid"])
            os.setuid(order["uid"])
        for name, wanted in order["rlimits"].items():
            hard = resource.getrlimit(getattr(resource, name))[1]
            limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(getattr(resource, name), (limit, limit))
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.nice(1)  # the supervisor outside must win against a busy lab
        os.chdir(order["cwd"])
        if order["stdin"]:
            reading, writing = os.pipe()
            os.write(writing, order["stdin"].encode()[:60_000])  # a pipe holds no more, unread
            os.dup2(reading, 0)
        if order["traced"]:
            os.access("/proc/self/exe/start", os.F_OK)  # tells the tracer's reader that the rest is the command's
        os.execvpe(order["argv"][0], order["argv"], order["env"])
    except (OSError, ValueError) as error:
        print(f"cannot start {order['argv'][0]}: {getattr(error, 'strerror', error)}", file=sys.stderr, flush=True)
    os._exit(127)


def main() -> NoReturn:
    with socket.socket(fileno=int(sys.argv[1])) as outside:
        with outside.makefile("rb") as stream:
            order = json.loads(stream.readline())
        with socket.create_server(("127.0.0.1", order["port"])) as listener:
            socket.send_fds(outside, [b"."], [listener.fileno()])
        outside.recv(1)  # it closes once the network is ready
    command = os.fork()
    if command == 0:
        become(order)
    os.closerange(0, 2)  # so that the command alone decides when its pipes close
    code = 0
    with suppress(ChildProcessError):
        while True:
            ended, status = os.wait()
            if ended == command:
                code = os.waitstatus_to_exitcode(status)
                if not order["lingers"]:  # otherwise until the children that it left behind have ended too
                    break
    os._exit(code if code >= 0 else 128 - code)


if __name__ == "__main__":
    main()
