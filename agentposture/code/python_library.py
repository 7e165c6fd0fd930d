"""Python's sources and sinks. A call that is in no row, and in no pure module, cannot be resolved."""

from agentposture.code import library as do
from agentposture.code.library import Call, Library, on_receiver, table
from agentposture.code.values import NOTHING, SOMETHING, Value, constant, element, joined, listed


def _configure_logging(call: Call) -> Value:
    if "filename" in call.keywords:
        call.flow.write(call.keywords["filename"], NOTHING, call.at)
    return NOTHING


def _holder(call: Call) -> Value:
    """An object that holds what it is given, now or later."""
    return call.walker.spread(listed(call.arguments), Value(fields=dict(call.keywords)))


def _read(call: Call) -> Value:
    """A stream's content. But a parser's `read` takes a path."""
    if call.subject.names or not any("/" in text or "." in text for text in call.argument(0).texts):
        return call.subject
    call.walker.spread(call.subject, call.flow.read(call.argument(0), call.at))
    return SOMETHING


_VERBS = "get,post,put,patch,delete,head,request,stream"
_CALLS = {
    # The environment and paths.
    "os.getenv": do.get_variable,
    "os.putenv": do.set_variable,
    "pathlib.Path.home": do.gives("~"),
    "os.getcwd pathlib.Path.cwd": do.gives("."),
    "tempfile.gettempdir": do.gives("/tmp"),
    "tempfile.{mkdtemp,mkstemp,mktemp,NamedTemporaryFile,TemporaryFile,TemporaryDirectory}": do.temporary,
    "os.path.join pathlib.{Path,PurePath,PosixPath,PurePosixPath}": do.path_join,
    "os.path.{expanduser,expandvars,abspath,realpath,normpath} os.{fspath,fsdecode,fdopen}": do.first,
    "os.path.dirname": do.dirname,
    "os.path.basename": do.basename,
    "os.chdir": do.change_directory,
    "urllib.parse.urljoin": do.url,
    # Files.
    "open io.open codecs.open gzip.open tarfile.open zipfile.ZipFile": do.open_file,
    "logging.FileHandler logging.handlers.{RotatingFileHandler,TimedRotatingFileHandler}": do.open_to_write,
    "os.open sqlite3.connect": do.open_to_write,
    "os.{listdir,scandir,walk} glob.{glob,iglob}": do.list_folder,
    "os.{remove,unlink,rmdir,mkdir,makedirs,chmod,chown,utime,truncate} shutil.rmtree": do.change_file,
    "shutil.{copy,copy2,copyfile,copytree} os.{symlink,link}": do.copy_file,
    "shutil.move os.{rename,replace}": do.move,
    "shutil.make_archive": do.make_archive,
    "os.write": do.write_file,
    "json.dump pickle.dump yaml.{dump,safe_dump} shutil.copyfileobj": do.dump,
    "print pprint.pprint sys.stdout.write": do.show,
    "input sys.stdin.{read,readline,readlines} sys.stdin.buffer.read": do.standard_input,
    "dotenv.dotenv_values": lambda call: call.flow.read(constant(".env"), call.at),
    "logging.basicConfig": _configure_logging,
    # The network.
    f"requests.{{{_VERBS}}} httpx.{{{_VERBS}}} aiohttp.request urllib3.request": do.request,
    "urllib.request.urlopen urllib2.urlopen webbrowser.open websocket.create_connection websockets.connect": do.request,
    "urllib.request.Request requests.Request": do.prepare_request,
    "urllib.request.urlretrieve": do.retrieve,
    "requests.{Session,session} httpx.{Client,AsyncClient} aiohttp.ClientSession urllib3.PoolManager": do.client,
    "urllib.request.build_opener": do.client,
    "http.client.{HTTPConnection,HTTPSConnection} smtplib.{SMTP,SMTP_SSL} ftplib.{FTP,FTP_TLS}": do.connect("https"),
    "socket.create_connection asyncio.open_connection telnetlib.Telnet": do.connect("tcp"),
    "socket.socket": do.new_socket,
    "socket.{gethostbyname,gethostbyname_ex,getaddrinfo} dns.resolver.{resolve,query}": do.resolve_name,
    "os.dup2": do.redirect,
    # Programs and code.
    "os.{system,popen} subprocess.{run,call,check_call,check_output,Popen,getoutput,getstatusoutput}": do.run,
    "pty.spawn asyncio.create_subprocess_shell os.startfile": do.run,
    "os.{execv,execvp,execve,execvpe,execl,execlp} asyncio.create_subprocess_exec": do.run_program,
    "eval exec": do.evaluate,
    "runpy.run_path importlib.util.spec_from_file_location importlib.machinery.SourceFileLoader": do.load_file,
    "pickle.{load,loads} marshal.{load,loads} dill.loads": do.deserialise,
    "threading.{Thread,Timer} multiprocessing.Process atexit.register asyncio.to_thread functools.partial": do.later,
    # Encodings, and plain computing.
    "base64.{b64decode,urlsafe_b64decode,standard_b64decode,decodebytes} binascii.a2b_base64": do.from_base64,
    "bytes.fromhex bytearray.fromhex binascii.{unhexlify,a2b_hex} base64.b16decode": do.from_hex,
    "base64.{b32decode,b85decode,a85decode} zlib.decompress gzip.decompress bz2.decompress lzma.decompress": do.unpack,
    "codecs.{decode,encode}": do.with_codec,
    "bytes bytearray chr": do.from_codes,
    "str compile shlex.quote textwrap.dedent urllib.parse.{quote,quote_plus,unquote}": do.as_text,
    "asyncio.{run,create_task,wait_for} contextlib.closing": do.first,
    "shlex.split": lambda call: do.split(call._replace(receiver=call.argument(0), arguments=())),
    "shutil.which": do.first,
    "dict list tuple set frozenset sorted copy.{copy,deepcopy}": do.copied,
    "reversed": lambda call: do.reverse(call.argument(0)),
    "enumerate": lambda call: listed([listed((SOMETHING, element(call.argument(0))))]),
    "zip": lambda call: listed([listed(map(element, call.arguments))]),
    """io.{BytesIO,StringIO} configparser.{ConfigParser,RawConfigParser} email.message.EmailMessage
    email.mime.text.MIMEText email.mime.multipart.MIMEMultipart types.SimpleNamespace""": _holder,
    "collections.{defaultdict,deque,OrderedDict} queue.Queue": do.copied,
    "hashlib.{new,md5,sha1,sha256,sha384,sha512,blake2b,file_digest} hmac.new": do.digest,
    "len bool int float isinstance issubclass hasattr callable any all id hash hmac.compare_digest": do.measure,
    "os.path.{exists,isfile,isdir,getsize,getmtime} os.{access,stat}": do.measure,
    "re.{search,match,fullmatch,findall,finditer}": do.pick,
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
asyncio.sleep asyncio.gather signal.alarm signal.signal subprocess.CalledProcessError subprocess.TimeoutExpired
sys.exit sys.argv sys.stdin sys.stdout sys.stderr sys.platform sys.version sys.version_info sys.exc_info sys.path
abs ascii bin complex divmod exit filter format hex iter map max min next object oct ord pow print property quit
range repr round slice staticmethod classmethod sum super type str int bytes dict list __name__ __doc__
Exception BaseException ValueError TypeError KeyError IndexError RuntimeError OSError IOError SystemExit ImportError
AttributeError AssertionError FileNotFoundError FileExistsError PermissionError TimeoutError NotImplementedError
"""
_METHODS = {
    "read_text read_bytes": on_receiver(do.read_file),
    "write_text write_bytes": on_receiver(do.write_file),
    "open": on_receiver(do.open_file),
    "unlink mkdir rmdir touch chmod": on_receiver(do.change_file),
    "rename": on_receiver(do.move),
    "symlink_to hardlink_to": lambda call: do.copy_file(call._replace(arguments=(call.argument(0), call.subject))),
    "glob rglob iterdir": on_receiver(do.list_folder),
    "joinpath": on_receiver(do.path_join),
    "with_name": do.beside,
    "with_suffix": lambda call: joined((call.subject, call.argument(0))),
    "resolve absolute expanduser as_posix encode decode": do.itself,
    "read": _read,
    "strip lstrip rstrip": do.changed_text(str.strip),
    "lower": do.changed_text(str.lower),
    "upper": do.changed_text(str.upper),
    "format": do.format_text,
    "replace": do.replace,
    "join": do.join,
    "split rsplit splitlines": do.split,
    "get pop": do.get,
    "setdefault add_header add_unredirected_header": do.set_key,
    "items": do.entries,
    "keys": do.keys,
    "values": lambda call: listed([element(call.subject)]),
    "copy": do.copied,
    "append add insert appendleft put set_content attach": do.append,
    "extend update": do.extend,
    "write writelines": do.write,
    "hexdigest digest": do.digest,
    "wrap_socket": do.first,
    "submit": do.later,
    "search match fullmatch findall finditer group groups groupdict partition rpartition readline": do.pick,
    """startswith endswith count find rfind index isdigit isalpha isalnum isspace isupper islower isnumeric exists
    is_file is_dir is_symlink is_absolute is_relative_to stat samefile isatty close flush seek tell start end span
    issubset issuperset isdisjoint""": do.measure,
    """title capitalize casefold swapcase center ljust rjust zfill expandtabs removeprefix removesuffix translate hex
    sub subn sort reverse remove discard clear union intersection difference popleft most_common readlines getvalue
    json text as_string as_bytes sections relative_to
    isoformat strftime timestamp total_seconds date time astimezone weekday encrypt map result
    add_argument add_parser add_subparsers set_defaults parse_args parse_known_args print_help
    add_mutually_exclusive_group debug info warning error exception critical setLevel addHandler setFormatter
    reconfigure raise_for_status writerow writerows __init__""": do.compute,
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
