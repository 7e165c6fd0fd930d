"""Python's sources and sinks. A call that is in no row, and in no pure module, cannot be resolved."""

from agentposture.code.actions import computing, containers, encodings, environment, files, network, processes, streams
from agentposture.code.actions.calls import Call, on_itself, on_receiver, table
from agentposture.code.library import Library
from agentposture.code.values import NOTHING, SOMETHING, Value, constant, element, joined, listed


def _configure_logging(call: Call) -> Value:
    if "filename" in call.keywords:
        call.flow.write(call.keywords["filename"], NOTHING, call.at)
    return NOTHING


def _replace(call: Call) -> Value:
    """A text's takes two arguments, and a path's one."""
    if len(call.arguments) == 1:
        return files.move(on_itself(call))
    return computing.replace(call)


def _holder(call: Call) -> Value:
    """An object that holds what it is given, now or later."""
    return call.walker.spread(listed(call.arguments), Value(fields=dict(call.keywords)))


def _read(call: Call) -> Value:
    """A stream's content. But a parser's `read` takes a path."""
    takes_path = any("/" in text or "." in text for text in call.argument(0).texts)
    if call.subject.names or not takes_path:
        return call.subject
    call.walker.spread(call.subject, call.flow.read(call.argument(0), call.at))
    return SOMETHING


_VERBS = "get,post,put,patch,delete,head,request,stream"
_CALLS = {
    # The environment and paths.
    "os.getenv": environment.get_variable,
    "os.putenv": environment.set_variable,
    "pathlib.Path.home": computing.gives("~"),
    "os.getcwd pathlib.Path.cwd": computing.gives("."),
    "tempfile.gettempdir": computing.gives("/tmp"),
    "tempfile.{mkdtemp,mkstemp,mktemp,NamedTemporaryFile,TemporaryFile,TemporaryDirectory}": files.temporary,
    "os.path.join pathlib.{Path,PurePath,PosixPath,PurePosixPath}": files.path_join,
    "os.path.{expanduser,expandvars,abspath,realpath,normpath} os.{fspath,fsdecode,fdopen}": computing.first,
    "os.path.dirname": files.dirname,
    "os.path.basename": files.basename,
    "os.chdir": files.change_directory,
    "urllib.parse.urljoin": files.url,
    # Files.
    "open io.open codecs.open gzip.open tarfile.open zipfile.ZipFile": files.open_file,
    "logging.FileHandler logging.handlers.{RotatingFileHandler,TimedRotatingFileHandler}": files.open_to_write,
    "os.open sqlite3.connect": files.open_to_write,
    "os.{listdir,scandir,walk} glob.{glob,iglob}": files.list_folder,
    "os.{remove,unlink,rmdir,mkdir,makedirs,chmod,chown,utime,truncate} shutil.rmtree": files.change_file,
    "shutil.{copy,copy2,copyfile,copytree} os.{symlink,link}": files.copy_file,
    "shutil.move os.{rename,replace}": files.move,
    "shutil.make_archive": files.make_archive,
    "os.write": files.write_file,
    "json.dump pickle.dump yaml.{dump,safe_dump} shutil.copyfileobj": streams.dump,
    "print pprint.pprint sys.stdout.write": streams.show,
    "input sys.stdin.{read,readline,readlines} sys.stdin.buffer.read": streams.standard_input,
    "dotenv.dotenv_values": lambda call: call.flow.read(constant(".env"), call.at),
    "logging.basicConfig": _configure_logging,
    # The network.
    f"requests.{{{_VERBS}}} httpx.{{{_VERBS}}} aiohttp.request urllib3.request": network.request,
    "urllib.request.urlopen urllib2.urlopen": network.request,
    "webbrowser.open websocket.create_connection websockets.connect": network.request,
    "urllib.request.Request requests.Request": network.prepare_request,
    "urllib.request.urlretrieve": network.retrieve,
    "requests.{Session,session} httpx.{Client,AsyncClient} aiohttp.ClientSession urllib3.PoolManager": network.client,
    "urllib.request.build_opener": network.client,
    "http.client.{HTTPConnection,HTTPSConnection}": network.connect("https"),
    "smtplib.{SMTP,SMTP_SSL} ftplib.{FTP,FTP_TLS}": network.connect("https"),
    "socket.create_connection asyncio.open_connection telnetlib.Telnet": network.connect("tcp"),
    "socket.socket": network.new_socket,
    "socket.{gethostbyname,gethostbyname_ex,getaddrinfo} dns.resolver.{resolve,query}": network.resolve_name,
    "os.dup2": network.redirect,
    # Programs and code.
    "os.{system,popen} subprocess.{run,call,check_call,check_output,Popen,getoutput,getstatusoutput}": processes.run,
    "pty.spawn asyncio.create_subprocess_shell os.startfile": processes.run,
    "os.{execv,execvp,execve,execvpe,execl,execlp} asyncio.create_subprocess_exec": processes.run_program,
    "eval exec": processes.evaluate,
    "runpy.run_path importlib.util.spec_from_file_location importlib.machinery.SourceFileLoader": processes.load_file,
    "pickle.{load,loads} marshal.{load,loads} dill.loads": processes.deserialise,
    "threading.{Thread,Timer} multiprocessing.Process": computing.later,
    "atexit.register asyncio.to_thread functools.partial": computing.later,
    # Encodings, and plain computing.
    "base64.{b64decode,urlsafe_b64decode,standard_b64decode,decodebytes} binascii.a2b_base64": encodings.from_base64,
    "bytes.fromhex bytearray.fromhex binascii.{unhexlify,a2b_hex} base64.b16decode": encodings.from_hex,
    "base64.{b32decode,b85decode,a85decode} zlib.decompress": encodings.unpack,
    "gzip.decompress bz2.decompress lzma.decompress": encodings.unpack,
    "codecs.{decode,encode}": encodings.with_codec,
    "bytes bytearray chr": encodings.from_codes,
    "str compile shlex.quote textwrap.dedent urllib.parse.{quote,quote_plus,unquote}": computing.as_text,
    "asyncio.{run,create_task,wait_for} contextlib.closing": computing.first,
    "shlex.split": lambda call: computing.split(call._replace(receiver=call.argument(0), arguments=())),
    "shutil.which": computing.first,
    "dict list tuple set frozenset sorted copy.{copy,deepcopy}": containers.copied,
    "reversed": lambda call: computing.reverse(call.argument(0)),
    "enumerate": lambda call: listed([listed((SOMETHING, element(call.argument(0))))]),
    "zip": lambda call: listed([listed(map(element, call.arguments))]),
    """io.{BytesIO,StringIO} configparser.{ConfigParser,RawConfigParser} email.message.EmailMessage
    email.mime.text.MIMEText email.mime.multipart.MIMEMultipart types.SimpleNamespace""": _holder,
    "collections.{defaultdict,deque,OrderedDict} queue.Queue": containers.copied,
    "hashlib.{new,md5,sha1,sha256,sha384,sha512,blake2b,file_digest} hmac.new": encodings.digest,
    "len bool int float isinstance issubclass hasattr callable any all id hash hmac.compare_digest": computing.measure,
    "os.path.{exists,isfile,isdir,getsize,getmtime} os.{access,stat}": computing.measure,
    "re.{search,match,fullmatch,findall,finditer}": computing.pick,
}
_PURE = """
abc argparse array ast base64 binascii bisect calendar collections colorsys concurrent.futures contextlib copy csv
dataclasses datetime decimal difflib enum errno fnmatch fractions functools hashlib heapq hmac html ipaddress itertools
json locale math mimetypes numbers os.path platform posixpath pprint queue random re secrets shlex stat statistics
string struct textwrap time tomllib traceback typing unicodedata urllib.parse urllib.error uuid warnings zlib zoneinfo
logging.getLogger logging.debug logging.info logging.warning logging.error logging.exception logging.critical
logging.Formatter logging.StreamHandler io.TextIOWrapper gzip.compress
os.getpid os.getppid os.getuid os.geteuid os.uname os.urandom os.isatty os.cpu_count os.getlogin os.close os.fsync
os.name os.sep os.linesep os.get_terminal_size os._exit shutil.get_terminal_size shutil.disk_usage getpass.getuser
socket.gethostname ssl.create_default_context select.select fcntl.flock threading.Lock threading.Event
fcntl.lockf msvcrt.locking winsound
asyncio.sleep asyncio.gather signal.alarm signal.signal subprocess.CalledProcessError subprocess.TimeoutExpired
sys.exit sys.argv sys.stdin sys.stdout sys.stderr sys.platform sys.version sys.version_info sys.exc_info sys.path
abs ascii bin complex divmod exit filter format hex iter map max min next object oct ord pow print property quit
range repr round slice staticmethod classmethod sum super type str int bytes dict list __name__ __doc__
Exception BaseException ValueError TypeError KeyError IndexError RuntimeError OSError IOError SystemExit ImportError
AttributeError AssertionError FileNotFoundError FileExistsError PermissionError TimeoutError NotImplementedError
"""
_METHODS = {
    "read_text read_bytes": on_receiver(files.read_file),
    "write_text write_bytes": on_receiver(files.write_file),
    "open": on_receiver(files.open_file),
    "unlink mkdir rmdir touch chmod": on_receiver(files.change_file),
    "rename": on_receiver(files.move),
    "symlink_to hardlink_to": lambda call: files.copy_file(call._replace(arguments=(call.argument(0), call.subject))),
    "glob rglob iterdir": on_receiver(files.list_folder),
    "joinpath": on_receiver(files.path_join),
    "with_name": files.beside,
    "with_suffix": lambda call: joined((call.subject, call.argument(0))),
    "resolve absolute expanduser as_posix encode decode": computing.itself,
    "read": _read,
    "strip lstrip rstrip": computing.changed_text(str.strip),
    "lower": computing.changed_text(str.lower),
    "upper": computing.changed_text(str.upper),
    "format": computing.format_text,
    "replace": _replace,
    "join": computing.join,
    "split rsplit splitlines": computing.split,
    "get pop": containers.get,
    "setdefault add_header add_unredirected_header": containers.set_key,
    "items": containers.entries,
    "keys": containers.keys,
    "values": lambda call: listed([element(call.subject)]),
    "copy": containers.copied,
    "append add insert appendleft put set_content attach": containers.append,
    "extend update": containers.extend,
    "write writelines": streams.write,
    "hexdigest digest": encodings.digest,
    "wrap_socket": computing.first,
    "submit": computing.later,
    "search match fullmatch findall finditer group groups groupdict partition rpartition readline": computing.pick,
    """startswith endswith count find rfind index isdigit isalpha isalnum isspace isupper islower isnumeric exists
    is_file is_dir is_symlink is_absolute is_relative_to stat samefile isatty close flush seek tell fileno
    start end span issubset issuperset isdisjoint""": computing.measure,
    """title capitalize casefold swapcase center ljust rjust zfill expandtabs removeprefix removesuffix translate hex
    sub subn sort reverse remove discard clear union intersection difference popleft most_common readlines getvalue
    json text as_string as_bytes sections relative_to substitute safe_substitute
    isoformat strftime timestamp total_seconds date time astimezone weekday encrypt map result
    add_argument add_parser add_subparsers set_defaults parse_args parse_known_args print_help
    add_mutually_exclusive_group debug info warning error exception critical setLevel addHandler setFormatter
    reconfigure raise_for_status writerow writerows __init__""": computing.compute,
}

PYTHON = Library(
    language="python",
    calls=table(_CALLS),
    methods=table(_METHODS),
    pure=frozenset(_PURE.split()),
    aliases={"__builtins__": "builtins", "posix": "os"},
    constants={"__file__": "{file}", "sys.executable": "python", "os.sep": "/", "os.devnull": "/dev/null"},
    environments=("os.environ", "os.environb"),
    reflective=frozenset(
        {"__globals__", "__subclasses__", "__builtins__", "__code__", "__loader__", "__self__", "f_globals", "modules"}
    ),
    reexported=frozenset({"os", "sys", "subprocess", "builtins", "socket", "importlib", "shutil", "codecs"}),
    settable=("sys.path",),
)
