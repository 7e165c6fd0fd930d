"""Calls on paths and files."""

import posixpath
import re
from collections.abc import Sequence

from agentposture.code import places
from agentposture.code.actions.calls import ARCHIVE, FILE, Call, handle, is_handle, target_of
from agentposture.code.actions.computing import compute
from agentposture.code.actions.streams import send
from agentposture.code.values import NOTHING, SOMETHING, Value, constant, joined, listed
from agentposture.shell.calls import UNKNOWN


def path_join(call: Call) -> Value:
    parts = list(call.arguments) or [constant(".")]
    if call.walker.library.language == "python" or call.name.endswith("resolve"):
        return path_of(parts)
    return joined(parts, "/")


def path_of(parts: Sequence[Value]) -> Value:
    """An absolute part replaces those before it."""
    starts = [index for index, part in enumerate(parts) if part.text.startswith(("/", "~", places.PROJECT))]
    rest = parts[starts[-1] :] if starts else parts
    return joined(rest, "/")


def parent(path: Value) -> Value:
    return path.with_texts(_folder(text) for text in path.texts)


def _folder(path: str) -> str:
    if path == UNKNOWN:
        return UNKNOWN
    folder, _, name = path.rstrip("/").rpartition("/")
    if folder and name != "..":
        return folder
    return f"{path}/.."


def parents(path: Value) -> Value:
    folders = [parent(path)]
    while len(folders) < 6:
        folders.append(parent(folders[-1]))
    return listed(folders)


def dirname(call: Call) -> Value:
    return parent(call.argument(0))


def beside(call: Call) -> Value:
    return joined((parent(call.subject), call.argument(0)), "/")


def url(call: Call) -> Value:
    """`new URL(path, base)` and `urljoin(base, path)`."""
    if len(call.arguments) < 2:
        return call.argument(0)
    if call.name.endswith("URL"):
        path, base = call.arguments[:2]
    else:
        base, path = call.arguments[:2]
    if places.is_url(path.text):
        return path
    if not places.is_url(base.text):  # a file's path, as in `import.meta.url`
        base = parent(base)
    return joined((base, path), "/")


def temporary(call: Call) -> Value:
    """The name tells it from the script's other temporary files."""
    path = constant(f"/tmp/${{_{call.at.start}}}")
    call.flow.power("write", "/tmp/*", call.at)
    if call.name.endswith("File"):
        return handle(FILE, path)
    return listed((path, path)) if call.name.endswith("mkstemp") else path


def open_file(call: Call) -> Value:
    path = call.argument(0, "file", "name")
    mode = call.argument(1, "mode", "flags")
    kind = ARCHIVE if call.name.startswith(("tarfile", "zipfile")) else FILE
    only_reads = all(re.fullmatch(r"r[bt]?(?::\w*)?", text) for text in mode.texts)  # r, rb or r:gz
    if not only_reads:
        call.flow.write(path, NOTHING, call.at)
        return handle(kind, path)
    return handle(kind, path, call.flow.read(path, call.at))


def open_to_write(call: Call) -> Value:
    return open_file(call._replace(arguments=(call.argument(0), constant("w"))))


def open_either(call: Call) -> Value:
    """Bun's file, which is read or written only later."""
    return handle(FILE, call.argument(0), call.flow.read(call.argument(0), call.at))


def read_file(call: Call) -> Value:
    content = call.flow.read(call.argument(0), call.at)
    call.call_back(SOMETHING, content)
    return content


def list_folder(call: Call) -> Value:
    """Its files' paths or names."""
    folder = call.argument(0) if call.arguments else constant(".")
    pattern = call.argument(1) if call.name in ("glob", "rglob") else constant("*")
    for text in folder.texts:
        path = call.flow.located(text)
        if not places.is_in_project(path):
            call.flow.power("read", places.shown(path), call.at, folder.origins)
    if call.name in ("glob", "rglob", "iterdir"):
        return listed([joined((folder, pattern), "/")])
    if call.name == "os.walk":
        return listed([listed((folder, SOMETHING, SOMETHING))])
    return listed([folder]) if "glob" in call.name else compute(call)


def write_file(call: Call) -> Value:
    path = call.argument(0)
    if path.names and is_handle(path.names[0]):
        send(call, path, call.argument(1))
    else:
        call.flow.write(path, call.argument(1, "data"), call.at)
    call.call_back(SOMETHING)
    return SOMETHING


def change_file(call: Call) -> Value:
    """It makes, removes or alters a file or a folder, and puts nothing in."""
    call.flow.write(call.argument(0, "path", "name"), NOTHING, call.at)
    call.call_back(SOMETHING)
    return SOMETHING


def copy_file(call: Call) -> Value:
    call.flow.copy(call.argument(0, "src"), call.argument(1, "dst", "target"), call.at)
    call.call_back(SOMETHING)
    return call.argument(1, "dst")


def move(call: Call) -> Value:
    call.flow.write(call.argument(0, "src"), NOTHING, call.at)
    return copy_file(call)


def make_archive(call: Call) -> Value:
    archive = joined((call.argument(0, "base_name"), call.argument(1, "format")), ".")
    call.flow.copy(call.argument(2, "root_dir"), archive, call.at)
    return archive


def add_to_archive(call: Call) -> Value:
    content = call.flow.read(call.argument(0), call.at)
    target = target_of(call.subject)
    call.flow.write(target, content, call.at)
    call.walker.append(target, content)  # it may be a buffer
    return SOMETHING


def change_directory(call: Call) -> Value:
    call.flow.enter(call.argument(0), call.at)
    return SOMETHING


def basename(call: Call) -> Value:
    return call.argument(0).with_texts(map(posixpath.basename, call.argument(0).texts))
