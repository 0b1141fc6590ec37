// Speaks the line protocol for a JavaScript or TypeScript function, as call.py describes.

import { readFileSync, writeFileSync } from "node:fs";

import { Raised, attempt, exit, guard, isClass, load, prise } from "./loader.mjs";

const ABSENT = 86; // as an exit status
const UNFINISHED = /^ReferenceError|not (?:yet )?implemented|is not a function|call stack size/i;
const BARE = "\0bare:"; // marks text that is to be written without its quotes

const isFunction = (value) => typeof value === "function" && !isClass(value);

/** An export, a member of an exported object or class, or else a default export that has no name. */
export function find(exports = {}, names) {
  const tops = [exports, exports.default].filter(Boolean);
  for (const holder of new Set([...tops, ...tops.flatMap(Object.values)])) {
    for (const name of Object(holder) === holder && !Array.isArray(holder) ? names : []) {
      if (isFunction(holder[name])) return (...given) => holder[name](...given);
      if (isClass(holder) && isFunction(holder.prototype[name])) return (...given) => new holder()[name](...given);
    }
  }
  return [exports.default, exports.default?.default].find(
    (only) => isFunction(only) && (names.includes(only.name) || /^$|default$/.test(only.name)),
  );
}

/** The nearest that JSON has to a value. Left alone, NaN would pass for null, and a Map for {}. */
function plain(_, value) {
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return BARE + value;
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value].sort((one, other) => (one > other) - (one < other));
  return typeof value === "object" && value?.[Symbol.iterator] && !Array.isArray(value) ? [...value] : value;
}

export async function answer(func, { id, input }) {
  let result = await attempt(func, ...input);
  // A generator's code runs only now, and may throw.
  if (!(result instanceof Raised)) result = attempt(JSON.stringify, { id, output: result ?? null }, plain);
  if (!(result instanceof Raised)) return result.replace(/"\\u0000bare:([-\w]+)"/g, "$1");
  return JSON.stringify({ id, error: result.words || "It threw", raised: !UNFINISHED.test(result.words) });
}

export const classesIn = (path) => [...readFileSync(path, "utf8").matchAll(/^class ([\w$]+)/gm)].map(([, name]) => name);

async function main() {
  const [path, ...names] = process.argv.splice(2);
  const questions = readFileSync(0, "utf8").split("\n").filter(Boolean);
  guard();
  const { exports, failure } = await load(path);
  const func = find(exports, names) ?? find(await prise(path, [...names, ...classesIn(path)]), names);
  if (!func) exit(failure ? 1 : ABSENT);
  process.exit = exit; // from here on it ends one case, as a crash does
  for (const question of questions) writeFileSync(3, `${await answer(func, JSON.parse(question))}\n`);
  exit(0);
}

if (process.argv[1] === "/tools/call.mjs") await main(); // or else trial.mjs has imported it
