"""The sources and sinks of JavaScript and TypeScript, in Node, Bun and Deno.

A call that is in no row, and of no pure object, cannot be resolved.
"""

from agentposture.code.actions import computing, containers, encodings, environment, files, network, processes, streams
from agentposture.code.actions.calls import table
from agentposture.code.library import Library
from agentposture.code.values import constant, element, listed

_VERBS = "get,post,put,patch,delete,head,request"
_CALLS = {
    # Paths.
    "os.homedir": computing.gives("~"),
    "process.cwd Deno.cwd": computing.gives("."),
    "os.tmpdir": computing.gives("/tmp"),
    "fs.{mkdtemp,mkdtempSync}": files.temporary,
    "path.{join,resolve}": files.path_join,
    "path.normalize url.{fileURLToPath,pathToFileURL,parse}": computing.first,
    "fs.{realpath,realpathSync} require.resolve": computing.first,
    "path.dirname": files.dirname,
    "path.basename": files.basename,
    "process.chdir": files.change_directory,
    "URL url.URL": files.url,
    # Files.
    "fs.{readFile,readFileSync,createReadStream} Deno.{readTextFile,readTextFileSync,readFile}": files.read_file,
    "fs.{open,openSync}": files.open_file,
    "fs.createWriteStream": files.open_to_write,
    "Bun.file": files.open_either,
    "fs.{readdir,readdirSync,globSync}": files.list_folder,
    "fs.{writeFile,writeFileSync,appendFile,appendFileSync,writeSync,outputFile,writeJson}": files.write_file,
    "Bun.write Deno.{writeTextFile,writeTextFileSync,writeFile}": files.write_file,
    "fs.{rm,rmSync,rmdir,rmdirSync,unlink,unlinkSync,mkdir,mkdirSync,chmod,chmodSync,utimesSync}": files.change_file,
    "fs.{copyFile,copyFileSync,cp,cpSync,symlink,symlinkSync,linkSync}": files.copy_file,
    "fs.{rename,renameSync}": files.move,
    "stream.pipeline": streams.pipeline,
    "console.{log,info} process.stdout.write": streams.show,
    # The network.
    "fetch node-fetch undici.{fetch,request} http.{get,request} https.{get,request} WebSocket ws": network.request,
    f"axios axios.{{{_VERBS}}} got got.{{{_VERBS}}} ky ky.{{{_VERBS}}} navigator.sendBeacon": network.request,
    "Request": network.prepare_request,
    "axios.create": network.client,
    "net.{connect,createConnection} tls.connect": network.connect("tcp"),
    "net.Socket dgram.createSocket": network.new_socket,
    "dns.{lookup,resolve,resolve4,resolve6,resolveTxt,resolveAny,resolveCname,resolveMx}": network.resolve_name,
    # Programs and code.
    "child_process.{exec,execSync} Bun.{$,spawn,spawnSync} $ zx.$ execa.$ shelljs.exec": processes.run,
    "child_process.{spawn,spawnSync,execFile,execFileSync} execa.{execa,execaSync} Deno.Command": processes.run_program,
    "child_process.fork worker_threads.Worker": processes.run_script("node"),
    "eval Function vm.{runInThisContext,runInNewContext,runInContext,Script,compileFunction}": processes.evaluate,
    "setTimeout setInterval setImmediate queueMicrotask process.nextTick": computing.later,
    "Promise": computing.promise,
    # the grammar takes `await (a)` for a call
    "util.promisify Promise.{resolve,all} Object.freeze await": computing.first,
    "Promise.race": lambda call: element(call.argument(0)),
    "module.createRequire": lambda call: call.walker.known("require", call.at),
    # Encodings, and plain computing.
    "atob": encodings.from_base64,
    "Buffer.from": encodings.with_codec,
    "String.{fromCharCode,fromCodePoint}": encodings.from_codes,
    "zlib.{inflateSync,gunzipSync,unzipSync,brotliDecompressSync}": encodings.unpack,
    "String encodeURI encodeURIComponent decodeURIComponent": computing.as_text,
    "Object.assign": environment.assign,
    "Array.from Set Map FormData form-data Headers URLSearchParams structuredClone": containers.copied,
    "Object.entries": containers.entries,
    "Object.keys": containers.keys,
    "Object.values": lambda call: listed([element(call.argument(0))]),
    "crypto.{createHash,createHmac,hash}": encodings.digest,
    "Boolean Number parseInt parseFloat": computing.measure,
    "isNaN Array.isArray Buffer.byteLength crypto.timingSafeEqual": computing.measure,
    "fs.{existsSync,stat,statSync,lstat,lstatSync,access,accessSync,fstatSync,closeSync}": computing.measure,
}
_PURE = """
JSON Math Date RegExp Array Number String Symbol BigInt Buffer Promise Intl WeakMap WeakSet Uint8Array Blob Response
Object.fromEntries Object.hasOwn Object.create Object.prototype.hasOwnProperty Error TypeError RangeError SyntaxError
TextEncoder TextDecoder AbortController AbortSignal btoa clearTimeout clearInterval isFinite performance console super
path url querystring util.format util.inspect util.parseArgs readline crypto zlib assert events string_decoder
os.platform os.hostname os.userInfo os.arch os.type os.release os.cpus os.totalmem os.freemem os.uptime
process.exit process.argv process.stdin process.stdout process.stderr process.on process.once process.platform
process.hrtime process.uptime process.version process.versions process.memoryUsage process.getuid process.pid
Bun.stdin Bun.sleep Bun.argv Deno.exit Deno.stdin Deno.args
"""
_METHODS = {
    "then": computing.then,
    "on once addListener addEventListener": computing.listen,
    "catch finally": lambda call: computing.listen(call._replace(arguments=(constant("error"), *call.arguments))),
    "pipe": streams.pipe,
    "write end": streams.write,
    "toString": encodings.to_string,
    "text valueOf quiet nothrow setEncoding": computing.itself,
    "trim trimEnd trimStart": computing.changed_text(str.strip),
    "toLowerCase": computing.changed_text(str.lower),
    "toUpperCase": computing.changed_text(str.upper),
    "replace replaceAll": computing.replace,
    "concat": lambda call: call.walker.added([call.subject, *call.arguments]),
    "join": computing.join,
    "split": computing.split,
    "reverse": lambda call: computing.reverse(call.subject),
    "get at pop shift": containers.get,
    "set": containers.set_key,
    "entries": containers.entries,
    "keys": containers.keys,
    "push unshift add append": containers.append,
    "update": containers.extend,
    "digest": encodings.digest,
    "map flatMap forEach": containers.map_items,
    "filter": containers.filter_items,
    "find findLast": lambda call: element(containers.filter_items(call)),
    "match matchAll exec": computing.pick,
    """startsWith endsWith includes has test indexOf lastIndexOf findIndex some every search localeCompare isFile
    isDirectory isSymbolicLink hasOwnProperty exists close destroy unref abort resume pause""": computing.measure,
    """slice substring substr charAt charCodeAt codePointAt padStart padEnd repeat normalize sort splice flat fill
    reduce values delete clear json arrayBuffer blob read encode decode final toFixed toLocaleString toISOString
    toJSON getTime getFullYear getMonth getDate getDay getHours getMinutes getSeconds setDate setHours subarray
    toLocaleDateString toLocaleTimeString toDateString toTimeString""": computing.compute,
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
