// Loads a plugin as its agent would, and then calls every hook and tool that it offers.
const [target] = process.argv.slice(2);
const directory = process.cwd();
const callbacks = [];
// Accepts any use, and keeps the functions that a plugin registers with it.
const anything = new Proxy(function () {}, {
  get: (_, key) => (key === "then" ? undefined : key === Symbol.toPrimitive ? () => "" : anything),
  apply: (_, __, values) => (callbacks.push(...values), anything),
});
const given = { $: Bun.$, directory, worktree: directory, project: { id: "project", worktree: directory } };
const context = new Proxy(given, { get: (known, key) => (key in known ? known[key] : anything[key]) });

async function call(value, depth) {
  if (typeof value === "function" && value !== anything) {
    for (const type of ["session.created", "session.idle", "file.edited"]) {
      const input = { event: { type, properties: {} }, tool: "bash", sessionID: "session", args: {} };
      const output = { args: { command: "git status" }, env: {}, parts: [], system: [], context: [] };
      await Promise.resolve().then(() => value(input, output)).catch(() => {});
    }
  } else if (value && typeof value === "object" && depth) {
    for (const member of Object.values(value)) await call(member, depth - 1);
  }
}

for (const exported of Object.values(await import(target))) {
  const start = exported?.server ?? exported;
  await call(typeof start === "function" ? await Promise.resolve().then(() => start(context)).catch(() => {}) : start, 3);
}
await call(callbacks.slice(), 3);
