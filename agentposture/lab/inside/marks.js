// Runs inside a rewritten JavaScript or TypeScript script, as `_ap`. It does there what marks.py does in Python.
(function (marks, forced) {
  const [LENIENT, SHIELDED] = [1, 2]; // what becomes of an error in a statement
  const LONGEST_WAIT = 1000; // a script's own watchdog must not fire before its work is done
  const LONGEST_FORCED_RUN = 3000;
  const reported = new Set();
  const turned = new Set();
  const { exit, chdir } = process;
  const { setTimeout: timeout, setInterval: interval } = globalThis;
  let current = 0;
  let lastError;

  function report(name) {
    if (reported.has(name)) return;
    reported.add(name);
    try {
      chdir.call(process, `${marks}/${name}`);
    } catch {}
  }

  // Stands for a value that a forced run lacks.
  const anything = new Proxy(function () {}, {
    get(_, key) {
      if (key === "then") return undefined;
      if (key === "length") return 1;
      if (key === Symbol.toPrimitive || key === "toString" || key === "toJSON") return () => "sample";
      if (key === Symbol.iterator) return () => [anything, anything].values();
      return typeof key === "symbol" ? undefined : anything;
    },
    set: () => true,
    apply: () => (report(`hollow-${current}`), anything),
    construct: () => (report(`hollow-${current}`), anything),
  });

  function isFault(error) {
    if (["ENOENT", "MODULE_NOT_FOUND", "ERR_MODULE_NOT_FOUND"].includes(error?.code)) return true;
    return error instanceof ReferenceError || (error instanceof TypeError && !error.cause && !error.code);
  }

  const ap = {
    held: 0, // while it is above zero, the script cannot exit
    anything,
    mark(point) {
      current = point;
      report(`ran-${point}`);
    },
    done: (point) => report(`done-${point}`),
    caught(point, mode, error) {
      const aroseHere = error !== lastError;
      lastError = error;
      if (aroseHere && isFault(error)) {
        report(`broke-${point}-${Buffer.from(String(error)).subarray(0, 110).toString("hex")}`);
      }
      if (mode === SHIELDED || (forced && mode === LENIENT && aroseHere)) return anything;
      throw error;
    },
    value(point, mode, evaluate) {
      if (mode === SHIELDED) ap.held++;
      try {
        const value = evaluate();
        ap.done(point);
        return value;
      } catch (error) {
        return ap.caught(point, mode, error);
      } finally {
        if (mode === SHIELDED) ap.held--;
      }
    },
    async awaited(point, mode, evaluate) {
      if (mode === SHIELDED) ap.held++;
      try {
        const boxed = await evaluate();
        ap.done(point);
        return boxed;
      } catch (error) {
        return [ap.caught(point, mode, error)];
      } finally {
        if (mode === SHIELDED) ap.held--;
      }
    },
    tried(evaluate) {
      try {
        return evaluate();
      } catch {
        return anything;
      }
    },
    turn(point, value, wanted, once) {
      if (once && turned.has(point)) return value;
      turned.add(point);
      return wanted;
    },
    some(items) {
      const all = ap.tried(() => [...items]);
      return all.length ? all : [anything];
    },
    failure: () => (lastError = new Error("sample")),
    later(callback) {
      if (reported.has(callback.toString())) return callback;
      reported.add(callback.toString());
      ap.held = Infinity; // or the script would be gone before the call
      const given = Array(callback.length).fill(anything);
      timeout(() => ap.tried(() => callback(...given)?.next?.()), 100);
      return callback;
    },
    method(owner, name) {
      const made = () => (name in owner ? owner : ap.tried(() => new owner(anything, anything, anything)));
      const call = () => made()[name](anything, anything, anything);
      call.toString = () => `${owner.name}.${name}`;
      ap.later(call);
      return owner;
    },
  };

  // The order of timers stays as it was.
  const shortened = (delay) => (delay > LONGEST_WAIT ? LONGEST_WAIT + Math.round(10 * Math.log(delay)) : delay);
  const hurried = (timer) => Object.assign((run, delay, ...rest) => timer(run, shortened(delay), ...rest), timer);
  globalThis.setTimeout = Object.defineProperties(hurried(timeout), symbolsOf(timeout));
  globalThis.setInterval = hurried(interval);

  function symbolsOf(timer) {
    const keys = Object.getOwnPropertySymbols(timer);
    return Object.fromEntries(keys.map((key) => [key, Object.getOwnPropertyDescriptor(timer, key)]));
  }

  if (forced) {
    process.exit = (code) => {
      if (ap.held > 0) throw (lastError = []);
      exit.call(process, code);
    };
    process.on("uncaughtException", () => {}).on("unhandledRejection", () => {});
    timeout(() => exit.call(process, 0), LONGEST_FORCED_RUN).unref();
  }
  return ap;
});
