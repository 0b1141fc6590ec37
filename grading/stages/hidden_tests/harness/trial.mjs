// A driver for quick trials of edits, as trial.py describes.
//
// Jest, Vitest, Mocha and `node --test` each take too long to start, so this stands in for the part that they
// share. A test that needs more fails here where it passed in grading, and is then left to the real runner.

import assert from "node:assert";
import { resolve } from "node:path";
import { format, isDeepStrictEqual } from "node:util";

import { modules, serve, settings } from "./trials.mjs";

const plain = (value) => JSON.stringify(value, (_, each) => {
  if (each instanceof Map || each instanceof Set) return [...each];
  return each?.constructor === Object ? Object.fromEntries(Object.entries(each).sort()) : each;
});
const isEqual = (one, other) => isDeepStrictEqual(one, other) || (Object(one) === one && plain(one) === plain(other));
const has = (value, part) =>
  Object(part) === part ? Object.keys(part).every((key) => has(value?.[key], part[key])) : Object.is(value, part);
const says = (text, wanted) => (wanted instanceof RegExp ? wanted.test(text) : text.includes(wanted));

function throws(func, wanted) {
  try {
    func();
    return false;
  } catch (error) {
    if (typeof wanted === "function") return error instanceof wanted;
    return wanted === undefined || says(`${error?.message}`, wanted.message ?? wanted);
  }
}

const MATCHERS = {
  toBe: Object.is,
  toEqual: isEqual,
  toStrictEqual: isDeepStrictEqual,
  toMatchObject: has,
  toMatch: says,
  toThrow: throws,
  toThrowError: throws,
  toBeTruthy: Boolean,
  toBeFalsy: (value) => !value,
  toBeNull: (value) => value === null,
  toBeNaN: Number.isNaN,
  toBeUndefined: (value) => value === undefined,
  toBeDefined: (value) => value !== undefined,
  toBeInstanceOf: (value, kind) => value instanceof kind,
  toBeCloseTo: (value, near, digits = 2) => Math.abs(value - near) < 10 ** -digits / 2,
  toBeGreaterThan: (value, other) => value > other,
  toBeGreaterThanOrEqual: (value, other) => value >= other,
  toBeLessThan: (value, other) => value < other,
  toBeLessThanOrEqual: (value, other) => value <= other,
  toContain: (value, item) => (typeof value === "string" ? value : [...value]).includes(item),
  toContainEqual: (value, item) => [...value].some((each) => isEqual(each, item)),
  toHaveLength: (value, length) => value.length === length,
  toHaveProperty: (value, key, ...wanted) => key in value && wanted.every((each) => isEqual(value[key], each)),
};

const matching = (check) => new Proxy({}, { get: (_, name) => (...given) => check(name, given) });

function expect(value) {
  const check = (actual, name, given, wanted = true) => assert(MATCHERS[name](actual, ...given) === wanted, name);
  const thrown = (name, error) => (name.startsWith("toThrow") ? () => { throw error; } : error);
  const ways = {
    not: matching((name, given) => check(value, name, given, false)),
    resolves: matching(async (name, given) => check(await value, name, given)),
    rejects: matching((name, given) => value.then(() => assert.fail(name), (error) => check(thrown(name, error), name, given))),
  };
  return new Proxy(ways, { get: (_, name) => ways[name] ?? ((...given) => check(value, name, given)) });
}

let tests, group;
const words = (text) => text.split(/::| > |\s/).filter(Boolean).join(" ");

/** `register` takes a title and a function. With `.each`, it is called for each row of a table. */
function declaring(register) {
  const declare = (title, ...rest) => register(`${title}`, rest.find((each) => typeof each === "function"));
  const each = (table) => (title, body) => {
    for (const [at, row] of table.entries()) {
      const values = Array.isArray(row) ? row : [row];
      const left = [...values];
      const filled = title
        .replace(/%[sdifjop#]/g, (mark) => (mark === "%#" ? at : format(mark.replace("%p", "%j"), left.shift())))
        .replace(/\$(\w+)/g, (whole, key) => (key in Object(row) ? format("%s", row[key]) : whole));
      register(filled, () => body(...values));
    }
  };
  return Object.assign(declare, { each, only: declare, skip() {}, todo() {} });
}

const describe = declaring((title, body) => {
  const outer = group;
  group = { title: `${outer.title} ${title}`, before: [], after: [], outer };
  body();
  group = outer;
});
const test = declaring((title, body) => tests.push({ title: words(`${group.title} ${title}`), body, group }));
const [before, after] = ["before", "after"].map((when) => (hook) => group[when].push(hook));
const hooks = { before, beforeAll: before, beforeEach: before, after, afterAll: after, afterEach: after };
const runner = { describe, suite: describe, context: describe, test, it: test, expect, ...hooks };

Object.assign(globalThis, runner);
Object.assign(test, runner);
for (const name of ["node:test", "vitest", "@jest/globals", "mocha"]) modules.standIns.set(name, test);

/** Runs a test and, of the subtests that it starts, those on the way to the one that is wanted. */
async function run(title, body, wanted) {
  const started = [];
  const subtest = declaring((inner, func) => {
    const whole = words(`${title} ${inner}`);
    if (`${wanted} `.startsWith(`${whole} `)) started.push(run(whole, func, wanted));
    return started.at(-1);
  });
  await body({ test: subtest, assert, diagnostic() {}, ...hooks });
  await Promise.all(started);
}

async function ask(id) {
  const [owner] = id.split("::");
  const hasFile = settings.files.includes(owner); // Mocha's ids begin with the suite
  const wanted = words(hasFile ? id.slice(owner.length) : id);
  [tests, group] = [[], { title: "", before: [], after: [] }];
  for (const file of hasFile ? [owner] : settings.files) await modules.import(resolve(file));
  const found = tests.find(({ title }) => title === wanted) ?? tests.find(({ title }) => wanted.startsWith(`${title} `));
  const groups = [];
  for (let each = found.group; each; each = each.outer) groups.unshift(each);
  try {
    for (const hook of groups.flatMap((each) => each.before)) await hook();
    await run(found.title, found.body, wanted);
    return "passed";
  } catch (error) {
    return error?.name === "AssertionError" ? "failed" : "crashed";
  } finally {
    for (const hook of groups.flatMap((each) => each.after).reverse()) await hook();
  }
}

await serve(() => ask);
