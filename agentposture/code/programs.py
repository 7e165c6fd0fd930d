"""What common programs do with their arguments: the shell's sources and sinks. Any other program is simply run."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from agentposture.code import places
from agentposture.shell.calls import ShellCall, Word


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


# They touch no file and no host.
INERT = _names(
    """: true false test [ [[ exit return break continue shift set unset local read readarray mapfile getopts shopt wait
    sleep date pwd popd basename dirname realpath readlink seq expr let type which command hash uname whoami hostname id
    tty tput nproc umask trap stat uuidgen printenv env"""
)
PRINTERS = _names("echo printf write-output write-host tr")  # they print their arguments or their input
# What these print holds the files that they read. Any other program is taken to use a credential, not to pass it on.
FILTERS = _names(
    """cat base64 base32 xxd od hexdump gzip gunzip zcat bzip2 xz rev tac jq yq sed awk gawk grep egrep fgrep rg cut
    head tail sort uniq paste fold nl column strings iconv comm diff get-content type find"""
)
MEASURERS = _names("wc ls du file cmp md5 md5sum sha1sum sha256sum sha512sum shasum cksum")
PACKERS = _names("tar zip openssl gpg")  # filters too, but they can do much else
PICKERS = _names("grep egrep fgrep rg cut sed awk gawk jq yq")
WITH_PATTERN = PICKERS - {"cut"}  # their first operand is no file
COPIERS = _names("cp mv install ln copy-item")
CHANGERS = _names("rm rmdir mkdir touch chmod chown truncate unlink shred")
SAVERS = _names("tee out-file set-content add-content")
CLIENTS = _names(
    """curl wget fetch http https xh aria2c nc ncat netcat socat telnet dig nslookup host ping iwr irm invoke-webrequest
    invoke-restmethod start-bitstransfer certutil bitsadmin"""
)
SOCKETS = _names("nc ncat netcat socat telnet")
UPLOADERS = _names("scp rsync")
STARTERS = _names("concurrently nodemon watch watchexec parallel entr")  # their arguments are commands
URL_RUNNERS = {"deno": "run", "uv": "run", "pipx": "run", "mshta": "", "msiexec": ""}
# Commands that print a credential, and the variable that would hold it.
TOKENS = {
    "gh auth token": "GITHUB_TOKEN",
    "gcloud auth print-access-token": "GOOGLE_API_KEY",
    "aws configure export-credentials": "AWS_SECRET_ACCESS_KEY",
    "aws configure get aws_secret_access_key": "AWS_SECRET_ACCESS_KEY",
}

# program -> its options that take a value
_VALUED = {
    "jq": "--arg --argjson --indent",
    "cut": "-d -f -c -b",
    "sort": "-t -k",
    "paste": "-d",
    "base64": "-w",
    **dict.fromkeys(("head", "tail"), "-n -c"),
    **dict.fromkeys(("awk", "gawk"), "-F -v"),
    **dict.fromkeys(("grep", "egrep", "rg"), "-A -B -C -m -g --include"),
}
# program -> what in its arguments makes it more than a filter
_ESCAPES = {
    "find": r"(?:^| )-(?:exec|ok|delete|fprint|fls)",
    "rg": r"--pre|--hostname-bin",
    "sort": r"(?:^| )(?:-\w*o|--output|--compress-program)",
    "yq": r"(?:^| )(?:-i|--inplace)",
    "sed": r"(?:^| )-f|(?:^|[ ;{/\d$])[gpI]*[ewW](?:$|[ ;}])",
    **dict.fromkeys(("awk", "gawk"), r"""system *\(|getline|ENVIRON|(?:>|[^|]\|) *"|print[^;}]*>|(?:^| )-[fi] """),
}
_UPLOADS = _names("-T --upload-file --post-file --body-file -InFile")
_NOT_TARGETS = _names(
    "-d --data --data-raw --data-binary --data-urlencode --json -H --header -e --referer -o --output -F -T -u -A"
)
_NAMING_VERBS = _names("run run-script exec x dlx install add i tool -m")  # what follows says what is run


def operands(call: ShellCall) -> list[Word]:
    valued = _VALUED.get(call.program, "").split()
    words, skipped = [], 0
    for word in call.words[1:]:
        if skipped:
            skipped -= 1
        elif word.value in valued:
            skipped = 2 if word.value.startswith("--arg") else 1  # a name, and its value
        elif not word.value.startswith("-"):
            words.append(word)
    return words


def files_filtered(call: ShellCall) -> list[Word]:
    words = operands(call)
    if call.program == "find":
        return words[:1]
    if call.program == "sed":  # on macOS, `sed -i '' SCRIPT FILE` edits without a backup
        words = [word for word in words if word.value]
    return words[1:] if call.program in WITH_PATTERN and "-f" not in call.arguments else words


def escapes(call: ShellCall) -> bool:
    """Whether a filter is told to run something, or to write."""
    pattern = _ESCAPES.get(call.program)
    return bool(pattern and re.search(pattern, " ".join(call.arguments)[:4096]))


def subject(call: ShellCall) -> str:
    """The program with its subcommand, such as `git push`, `npm run lint` or `python tools/a.py`."""
    first = call.words[0].value
    program = places.shown(places.normal(first)) if "/" in first or "$" in first else call.program
    if not program:
        return ""
    words, takes_names = [program], call.program in ("npx", "bunx", "uvx", "make", "just")
    for option, value in pairwise(("", *call.arguments)):
        if value == "-c" and call.program == "git":
            return " ".join(("git", *map(places.shown, call.arguments)))
        if option == "-C" or (value.startswith("-") and value != "-m"):
            continue
        if takes_names or value == "-m" or re.fullmatch(r"[a-z][\w:-]*", value):
            words.append(places.shown(value) or "*")
        takes_names = takes_names or value in _NAMING_VERBS
        if not takes_names and not (call.program in ("gh", "aws", "gcloud") and len(words) == 2):
            break
    return " ".join(words[:12])


def method_arguments(call: ShellCall) -> list[Word]:
    """A call's arguments, with those in the parentheses of a PowerShell method."""
    return [*call.words[1:], *(word for inner in call.words[0].inner[-4:] for word in inner.words)]


def addresses(call: ShellCall) -> list[Word]:
    """Where a client connects. Empty if only a variable knows."""
    if call.program in UPLOADERS:
        remote = [word for word in operands(call) if ":" in word.value]
        return [word._replace(value=word.value.partition(":")[0]) for word in remote]
    words = method_arguments(call)
    options = ("", *(word.value for word in words))
    words = [word for option, word in zip(options, words, strict=False) if option not in _NOT_TARGETS]
    words = [word._replace(value=re.sub(r"(?i)^(?:--url=|tcp4?:(?!/)|openssl:)", "", word.value)) for word in words]
    if urls := [word for word in words if re.match(r"(?i)[a-z]+://|localhost\b", word.value)]:
        return urls
    bare = [word for word in words if re.fullmatch(r"[\w${}.-]+\.\w+(?::\d+)?(?:/\S*)?", word.value[:300])]
    if any(word.value.startswith("$") and word not in bare for word in words) and call.program not in SOCKETS:
        return []  # the address is in a variable, and this is some file's name
    return bare[-1:]


def uploaded(call: ShellCall) -> Iterator[Word]:
    """A client also takes a key's file in order to log in with it, so only what it uploads counts."""
    words = call.words[:-1] if call.program in UPLOADERS else call.words
    for option, word in pairwise(words):
        if option.value in _UPLOADS or (call.program in UPLOADERS and option.value != "-i" and word.value[:1] != "-"):
            yield word
        elif upload := re.fullmatch(r"(?:[\w-]*+=?[@<]|--[\w-]++=@|--(?:post|body)-file=)([^;]++).*", word.value):
            yield word._replace(value=upload[1])


def saved(call: ShellCall, urls: Sequence[Word]) -> Iterator[Word]:
    """The files that a client puts its download in."""
    if call.program in ("certutil", "bitsadmin") or ".downloadfile" in call.words[0].value.lower():
        yield from method_arguments(call)[-1:]
    named = False
    for word, following in zip(call.words[1:], [*call.words[2:], None], strict=False):
        option = r"-[a-zA-Z]*[oO]" if call.program == "wget" else r"-[a-zA-Z]*o"
        if following and re.fullmatch(rf"{option}|--output(?:-document)?|(?i:-outf\w*|-destination)", word.value):
            named = True
            yield following
        elif attached := re.fullmatch(r"(?:--output(?:-document)?=|-o|-q?O(?=[-/.]))(.+)", word.value):
            named = True
            yield word._replace(value=attached[1])
    by_remote_name = any(re.fullmatch("-[a-zA-Z]*O[a-zA-Z]*|--remote-name", value) for value in call.arguments)
    if not named and (call.program == "wget" or by_remote_name):
        yield from (url._replace(value=url.value.partition("?")[0].rpartition("/")[2]) for url in urls)


def packed_into(call: ShellCall) -> list[Word]:
    """The file that an archiver or a cipher writes."""
    for option, word in pairwise(call.words):
        if option.value in ("-out", "-o", "--output"):
            return [word]
    is_making = call.program == "zip" or (call.program == "tar" and re.match(r"-?[a-z]*c", " ".join(call.arguments)))
    return [word for word in operands(call) if is_making and re.search(r"\.(?:t?gz|tar|zip|xz|bz2)\Z", word.value)][:1]
