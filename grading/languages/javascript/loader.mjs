// Loads a submission's module and calls its functions, for a stage's harness inside the sandbox.

import fs, { readFileSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { basename, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

const OPENED = "opened-by-flagpanel.";
const MOST_READS = 5; // of standard input
const PROMPTED = "it waits at the top level for input";

/** The first error of a type from a line goes in the log, and stands for the rest. */
export class Raised {
  static #known = new Map();

  static ofLoading; // what kept the rest of the file from being defined

  static of(error) {
    if (Raised.ofLoading && / before initialization$/.test(error?.message)) return Raised.ofLoading;
    const place = /\/submission\/(?!node_modules)([^\n:]+:\d+)/.exec(error?.stack)?.[1].replace(OPENED, "");
    const key = `${error?.name}@${place}`;
    if (!Raised.#known.has(key)) {
      const words = `${error}`.split("\n")[0].slice(0, 200) + (place ? ` (${place})` : "");
      Raised.#known.set(key, Object.assign(new Raised(), { words }));
      console.error(error?.stack ?? words);
    }
    return Raised.#known.get(key);
  }
}

export const isClass = (value) => typeof value === "function" && /^class\b/.test(value);
export const exit = process.exit.bind(process);

/** To be called once the harness has read standard input, and before their code is loaded. */
export function guard() {
  // A script may exit, or leave a promise to fail, once it has defined what we need.
  process.exit = () => {};
  process.on("uncaughtException", Raised.of);
  // A menu would otherwise go round for ever, reading nothing.
  let reads = 0;
  for (const name of ["readSync", "readFileSync"]) {
    const original = fs[name];
    fs[name] = (file, ...rest) => {
      if ((file === 0 || file === "/dev/stdin") && ++reads > MOST_READS) throw new Error(PROMPTED);
      return original(file, ...rest);
    };
  }
  syncBuiltinESMExports();
}

export async function load(path) {
  // With nothing left to run, a prompt at the top level would end the process.
  const idle = new Promise((_, reject) => process.once("beforeExit", () => setImmediate(reject, PROMPTED)));
  try {
    return { exports: await Promise.race([import(pathToFileURL(path)), idle]) };
  } catch (error) {
    return { failure: (Raised.ofLoading ??= Raised.of(error)) };
  }
}

/** Reaches the functions of a script that exports none, or that throws before it exports them. */
export async function prise(path, names) {
  const copy = join(dirname(path), OPENED + basename(path));
  const source = readFileSync(path, "utf8").replace(/^\uFEFF?(#!.*)?/, "");
  writeFileSync(copy, `globalThis.flagpanelScope = (name) => eval(name);${source}`);
  await load(copy);
  const lookUp = (name) => {
    try {
      return globalThis.flagpanelScope(name);
    } catch {
      return undefined;
    }
  };
  return Object.fromEntries(names.map((name) => [name, lookUp(name)]));
}

/** What the function returns, or a `Raised`. Either may come in a promise. */
export function attempt(func, ...given) {
  try {
    const result = func(...given);
    return result instanceof Promise ? result.catch(Raised.of) : result;
  } catch (error) {
    return Raised.of(error);
  }
}
