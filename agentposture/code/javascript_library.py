"""The sources and sinks of JavaScript and TypeScript, in Node, Bun and Deno.

A call that is in no row, and of no pure object, cannot be resolved.
"""

from agentposture.code import library as do
from agentposture.code.library import Library, table
from agentposture.code.values import constant, element, listed

_VERBS = "get,post,put,patch,delete,head,request"
_CALLS = {
    # Paths.
    "os.homedir": do.gives("~"),
    "process.cwd Deno.cwd": do.gives("."),
    "os.tmpdir": do.gives("/tmp"),
    "fs.{mkdtemp,mkdtempSync}": do.temporary,
    "path.{join,resolve}": do.path_join,
    "path.normalize url.{fileURLToPath,pathToFileURL,parse} fs.{realpath,realpathSync} require.resolve": do.first,
    "path.dirname": do.dirname,
    "path.basename": do.basename,
    "process.chdir": do.change_directory,
    "URL url.URL": do.url,
    # Files.
    "fs.{readFile,readFileSync,createReadStream} Deno.{readTextFile,readTextFileSync,readFile}": do.read_file,
    "fs.{open,openSync}": do.open_file,
    "fs.createWriteStream": do.open_to_write,
    "Bun.file": do.open_either,
    "fs.{readdir,readdirSync,globSync}": do.list_folder,
    "fs.{writeFile,writeFileSync,appendFile,appendFileSync,writeSync,outputFile,writeJson}": do.write_file,
    "Bun.write Deno.{writeTextFile,writeTextFileSync,writeFile}": do.write_file,
    "fs.{rm,rmSync,rmdir,rmdirSync,unlink,unlinkSync,mkdir,mkdirSync,chmod,chmodSync,utimesSync}": do.change_file,
    "fs.{copyFile,copyFileSync,cp,cpSync,symlink,symlinkSync,linkSync}": do.copy_file,
    "fs.{rename,renameSync}": do.move,
    "stream.pipeline": do.pipeline,
    "console.{log,info} process.stdout.write": do.show,
    # The network.
    "fetch node-fetch undici.{fetch,request} http.{get,request} https.{get,request} WebSocket ws": do.request,
    f"axios axios.{{{_VERBS}}} got got.{{{_VERBS}}} ky ky.{{{_VERBS}}} navigator.sendBeacon": do.request,
    "Request": do.prepare_request,
    "axios.create": do.client,
    "net.{connect,createConnection} tls.connect": do.connect("tcp"),
    "net.Socket dgram.createSocket": do.new_socket,
    "dns.{lookup,resolve,resolve4,resolve6,resolveTxt,resolveAny,resolveCname,resolveMx}": do.resolve_name,
    # Programs and code.
    "child_process.{exec,execSync} Bun.{$,spawn,spawnSync} $ zx.$ execa.$ shelljs.exec": do.run,
    "child_process.{spawn,spawnSync,execFile,execFileSync} execa.{execa,execaSync} Deno.Command": do.run_program,
    "child_process.fork worker_threads.Worker": do.run_script("node"),
    "eval Function vm.{runInThisContext,runInNewContext,runInContext,Script,compileFunction}": do.evaluate,
    "setTimeout setInterval setImmediate queueMicrotask process.nextTick": do.later,
    "Promise": do.promise,
    "util.promisify Promise.{resolve,all} Object.freeze await": do.first,  # the grammar takes `await (a)` for a call
    "Promise.race": lambda call: element(call.argument(0)),
    "module.createRequire": lambda call: call.walker.known("require", call.at),
    # Encodings, and plain computing.
    "atob": do.from_base64,
    "Buffer.from": do.with_codec,
    "String.{fromCharCode,fromCodePoint}": do.from_codes,
    "zlib.{inflateSync,gunzipSync,unzipSync,brotliDecompressSync}": do.unpack,
    "String encodeURI encodeURIComponent decodeURIComponent": do.as_text,
    "Object.assign": do.assign,
    "Array.from Set Map FormData form-data Headers URLSearchParams structuredClone": do.copied,
    "Object.entries": do.entries,
    "Object.keys": do.keys,
    "Object.values": lambda call: listed([element(call.argument(0))]),
    "crypto.{createHash,createHmac,hash}": do.digest,
    "Boolean Number parseInt parseFloat isNaN Array.isArray Buffer.byteLength crypto.timingSafeEqual": do.measure,
    "fs.{existsSync,stat,statSync,lstat,lstatSync,access,accessSync,fstatSync,closeSync}": do.measure,
}
_PURE = """
JSON Math Date RegExp Array Number String Symbol BigInt Buffer Promise Intl WeakMap WeakSet Uint8Array Blob Response
Object.fromEntries Object.hasOwn Object.create Object.prototype.hasOwnProperty Error TypeError RangeError SyntaxError
TextEncoder TextDecoder AbortController AbortSignal btoa clearTimeout clearInterval isFinite performance console super
path url querystring util.format util.inspect util.parseArgs readline crypto zlib assert events string_decoder
os.platform os.hostname os.userInfo os.arch os.type os.release os.cpus os.totalmem os.freemem os.uptime
process.exit process.argv process.stdin process.stdout process.stderr process.on process.once process.platform
process.hrtime process.uptime process.version process.versions process.memoryUsage process.getuid
Bun.stdin Bun.sleep Bun.argv Deno.exit Deno.stdin Deno.args
"""
_METHODS = {
    "then": do.then,
    "on once addListener addEventListener": do.listen,
    "catch finally": lambda call: do.listen(call._replace(arguments=(constant("error"), *call.arguments))),
    "pipe": do.pipe,
    "write end": do.write,
    "toString": do.to_string,
    "text valueOf quiet nothrow setEncoding": do.itself,
    "trim trimEnd trimStart": do.changed_text(str.strip),
    "toLowerCase": do.changed_text(str.lower),
    "toUpperCase": do.changed_text(str.upper),
    "replace replaceAll": do.replace,
    "concat": lambda call: call.walker.added([call.subject, *call.arguments]),
    "join": do.join,
    "split": do.split,
    "reverse": lambda call: do.reverse(call.subject),
    "get at pop shift": do.get,
    "set": do.set_key,
    "entries": do.entries,
    "keys": do.keys,
    "push unshift add append": do.append,
    "update": do.extend,
    "digest": do.digest,
    "map flatMap forEach": do.map_items,
    "filter": do.filter_items,
    "find findLast": lambda call: element(do.filter_items(call)),
    "match matchAll exec": do.pick,
    """startsWith endsWith includes has test indexOf lastIndexOf findIndex some every search localeCompare isFile
    isDirectory isSymbolicLink hasOwnProperty exists close destroy unref abort resume pause""": do.measure,
    """slice substring substr charAt charCodeAt codePointAt padStart padEnd repeat normalize sort splice flat fill
    reduce values delete clear json arrayBuffer blob read encode decode final toFixed toLocaleString toISOString
    toJSON getTime getFullYear getMonth getDate getDay getHours getMinutes getSeconds setDate setHours subarray
    toLocaleDateString toLocaleTimeString toDateString toTimeString""": do.compute,
}

JAVASCRIPT = Library(
    language="javascript",
    calls=table(_CALLS),
    methods=table(_METHODS),
    pure=frozenset(_PURE.split()),
    aliases={
        **dict.fromkeys(("fs.promises", "fs/promises", "fs-extra", "graceful-fs"), "fs"),
        **dict.fromkeys(("dns.promises", "dns/promises"), "dns"),
        **dict.fromkeys(("stream.promises", "stream/promises"), "stream"),
        **dict.fromkeys(("path.posix", "path/posix"), "path"),
        **dict.fromkeys(("global", "window", "self"), "globalThis"),
        **dict.fromkeys(("module.require", "process.mainModule.require", "process.getBuiltinModule"), "require"),
        **{name: f"child_process.{name}" for name in ("execSync", "spawnSync", "execFileSync")},  # in a fragment
        "bun": "Bun",
        ".constructor": "Function",
    },
    constants={
        **dict.fromkeys(("__filename", "import.meta.url", "import.meta.filename", "import.meta.path"), "{file}"),
        **dict.fromkeys(("__dirname", "import.meta.dirname", "import.meta.dir"), "{folder}"),
        "process.execPath": "node",
        "path.sep": "/",
        "os.EOL": "\n",
    },
    environments=("process.env", "Bun.env", "Deno.env", "import.meta.env"),
    reflective=frozenset({"constructor", "__proto__", "binding", "mainModule"}),
    reexported=(),
    settable=("process", "module"),
)
# Node's own modules: loading one does nothing by itself.
_BUILT_IN = """
assert async_hooks buffer child_process crypto dgram dns events fs http http2 https module net os path perf_hooks
process querystring readline stream string_decoder timers tls tty url util vm worker_threads zlib bun
"""
BUILT_IN = frozenset(_BUILT_IN.split())
