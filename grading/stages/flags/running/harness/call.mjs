// Calls a JavaScript submission, with the request and the reply that call.py describes.

import { readFileSync, writeFileSync } from "node:fs";

import { Raised, attempt, exit, guard, isClass, load, prise } from "./loader.mjs";

const NAMES = {
  users: ["evaluateAllUsers", "evaluate_all_users"],
  flags: ["evaluateAllFlags", "evaluate_all_flags"],
  flag: ["evaluateFlag", "evaluate_flag"],
};
const MARKS = "abcdefghijklmnopqrstuvwxyz";
const SAMPLE = 25;
const MISSING = Symbol("missing");

const read = (file) => JSON.parse(readFileSync(file, "utf8"));
const reply = (line) => writeFileSync(3, `${JSON.stringify(line)}\n`);

/** The outermost first, as that is what the submission delivers; then the methods of its classes. */
export function* entries(exports = {}, wanted) {
  const holders = [exports, exports.default].filter(Boolean);
  const members = holders.flatMap((holder) => [holder, ...Object.values(holder)]);
  for (const holder of new Set([...holders, ...members])) {
    for (const [name, scope] of wanted) {
      const method = isClass(holder) ? holder.prototype[name] : undefined;
      const found = holder?.[name] ?? (holder === exports && exports.default?.name === name ? exports.default : method);
      if (typeof found !== "function") continue;
      const call = found === method ? onInstance(holder, name) : adapt(found, holder);
      yield { name: found === method ? `${holder.name}.${name}` : name, scope: scope ?? scopeOf(found), call };
    }
  }
  const only = exports.default;
  if (typeof only === "function" && !isClass(only)) {
    yield { name: only.name || "default", scope: scopeOf(only), call: adapt(only) };
  }
}

function parameters(func) {
  const list = /^[^(=]*\(([^)]*)\)/.exec(func)?.[1] ?? "";
  return /[{[]|\.\.\./.test(list) ? [] : list.toLowerCase().split(",").map((name) => name.trim().split(/\W/)[0]);
}

function scopeOf(func) {
  return Object.keys(NAMES).find((scope) => parameters(func).some((name) => name.endsWith(scope))) ?? "flag";
}

/** Takes (user, flag) whether the function wants them swapped or wants the flag's key. */
function adapt(func, self) {
  const [first = "", second = ""] = parameters(func);
  const swapped = first.includes("flag") && !second.includes("flag");
  const byKey = /(key|name)$/.test(swapped ? first : second);
  return (user, flag) => {
    const given = byKey ? flag.key : flag;
    return swapped ? func.call(self, given, user) : func.call(self, user, given);
  };
}

function onInstance(Owner, name) {
  return (user, flag) => {
    const instance = Owner.length ? new Owner([flag].flat()) : new Owner();
    return adapt(instance[name], instance)(user, flag);
  };
}

/** The first function that answers anything for a few users, or else what went wrong. */
async function choose(found, { users, flags }, failure) {
  const problem = failure ? "load" : "call";
  for (const entry of found) {
    const answers = (await decide(entry, ...copies(users.slice(0, SAMPLE), flags))).flat();
    if (answers.some((answer) => answer != null && answer !== MISSING && !(answer instanceof Raised))) return { entry };
    failure ??= answers.find((answer) => answer instanceof Raised);
  }
  if (!failure) return { problem: found.length ? "unanswered" : "absent" };
  return { problem, error: failure.words };
}

/** Asks for as much at once as the function takes, and on an exception for each part alone. */
export async function decide(entry, users, flags) {
  if (entry.scope === "flag") {
    return inTurn(users, (user) => inTurn(flags, (flag) => attempt(entry.call, user, flag)));
  }
  const [keys, ids] = [flags.map((flag) => flag.key), users.map((user) => user.user_id)];
  if (entry.scope === "flags") return inTurn(users, (user) => oneUser(entry, user, flags, keys));
  const result = await attempt(entry.call, ...copies(users, flags));
  if (!(result instanceof Raised)) return pick(result, ids).map((row) => pick(row, keys));
  if (flags.length > 1) {
    const columns = await inTurn(flags, (flag) => decide(entry, users, [flag]));
    return users.map((_, at) => columns.map((column) => column[at][0]));
  }
  if (users.length === 1) return [[result]];
  const size = Math.ceil(users.length / 16);
  const batches = Array.from({ length: Math.ceil(users.length / size) }, (_, n) => users.slice(n * size, (n + 1) * size));
  return (await inTurn(batches, (batch) => decide(entry, batch, flags))).flat();
}

/** Code that expects to be called once may use up or rewrite what it is given. */
function copies(users, flags) {
  return [users.map((user) => ({ ...user })), JSON.parse(JSON.stringify(flags))];
}

async function oneUser(entry, user, flags, keys) {
  const result = await attempt(entry.call, user, [...flags]);
  if (!(result instanceof Raised)) return pick(result, keys);
  if (flags.length === 1) return [result];
  return (await inTurn(flags, (flag) => oneUser(entry, user, [flag], [flag.key]))).flat();
}

async function inTurn(items, work) {
  const results = [];
  for (const item of items) {
    const result = work(item);
    results.push(result instanceof Promise ? await result : result);
  }
  return results;
}

function pick(row, keys) {
  const object = row instanceof Map ? Object.fromEntries(row) : Object(row);
  return keys.map((key) => (key in object ? object[key] : MISSING));
}

export function encode(rows) {
  const letters = new Map();
  const mark = (answer) => {
    if (typeof answer === "boolean") return answer ? "1" : "0";
    if (answer === MISSING || answer === undefined) return "-";
    const plain = answer === null || ["number", "string"].includes(typeof answer);
    const value = JSON.stringify(plain ? answer : `a JavaScript ${typeof answer}`).slice(0, 100);
    const odd = JSON.stringify(answer instanceof Raised ? ["error", answer.words] : ["value", value]);
    if (!letters.has(odd) && letters.size < MARKS.length) letters.set(odd, MARKS[letters.size]);
    return letters.get(odd) ?? "-";
  };
  const marks = rows[0].map((_, flag) => rows.map((row) => mark(row[flag])).join("")).join("");
  return { marks, non_booleans: [...letters.keys()].map((odd) => JSON.parse(odd)) };
}

/** The names to look for, each with its scope. Staff may have named one. */
export function wantedBy(only) {
  const known = Object.entries(NAMES).flatMap(([scope, names]) => names.map((name) => [name, scope]));
  return only ? [known.find(([name]) => name === only) ?? [only]] : known;
}

async function main() {
  const request = read(0);
  guard();
  const handout = (!request.chosen || request.matrices.includes(null)) && { users: read("user.json"), flags: read("flags.json") };
  const wanted = wantedBy(request.name);
  const { exports, failure } = await load(request.path);
  const found = [...entries(exports, wanted)];
  if (!found.length) found.push(...entries(await prise(request.path, wanted.map(([name]) => name)), wanted));
  const { entry, ...problem } = request.chosen
    ? { entry: found.find(({ name }) => name === request.chosen) }
    : await choose(found, handout, failure);
  reply(entry ? { function: entry.name } : problem);
  for (const matrix of entry ? request.matrices : []) {
    const { users, flags } = matrix ?? handout;
    reply(encode(await decide(entry, users, flags)));
  }
  exit(0);
}

if (process.argv[1] === "/tools/call.mjs") await main(); // or else trial.mjs has imported it
