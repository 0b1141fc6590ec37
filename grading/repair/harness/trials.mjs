// Tries many edits to a JavaScript or TypeScript submission in one process, as trials.py describes.

import { readFileSync, writeSync } from "node:fs";
import { Worker } from "node:worker_threads";

import { Modules } from "./modules.mjs";

const [STEPS_TO_ASK, STEPS_TO_LOAD_A_CHARACTER, STEPS_TO_COMPILE_A_CHARACTER] = [1500, 0.2, 0.5];
const STEPS_TO_STRIP_TYPES = 12_000;
const LONGEST_ANSWER = 100_000;
const ENDLESS = new Error("It took too many steps");
// For loops inside a library, which take no steps of theirs. Nothing but another thread can end those.
const WATCHDOG = `
  const turns = new Int32Array(require("node:worker_threads").workerData);
  const seconds = () => (({ user, system }) => (user + system) / 1e6)(process.cpuUsage());
  for (let turn = 0, since = seconds(); ; ) {
    Atomics.wait(turns, 1, 0, 200);
    if (turns[0] !== turn) [turn, since] = [turns[0], seconds()];
    else if (seconds() - since > (turn ? 2 : 20)) process.kill(process.pid, "SIGKILL");
  }`;

const request = JSON.parse(readFileSync(0, "utf8"));
const [leave, write] = [process.exit.bind(process), writeSync];
let [steps, limit, last, lines] = [0, Infinity, 0, new Set()];
let onIdle = () => {};

export const { settings } = request;
export const modules = new Modules(settings.esbuild);
export const LEAVING = new Error("process.exit was called");
/** What their code has printed, and its exit status once it has ended. A driver may reset these. */
export const program = { printed: { 1: "", 2: "" }, status: undefined };

export function print(descriptor, text) {
  if (program.status !== undefined || program.printed[descriptor].length > LONGEST_ANSWER) return;
  program.printed[descriptor] += text;
}

export function crash(error) {
  print(2, `${error?.message ?? error}\n`);
  program.status ??= 1;
}

/** Resolves once nothing is left to run, which is when a process would end. */
export const idle = () => new Promise((resolve) => (onIdle = resolve));

function step(line) {
  lines.add((last = line));
  if (++steps > limit) throw ENDLESS;
}

/** The text with an edit, and with a call of `step` at each place that the edit leaves. */
function edited({ characters, probes }, splices) {
  const isGone = (at) => splices.some(([start, end]) => start < at && at < end);
  const kept = probes.filter(([start, end]) => !isGone(start) && !isGone(end));
  const pieces = [
    ...kept.map(([, end, , after]) => [end, end, after, 0]).reverse(),
    ...splices.map(([start, end, text]) => [start, end, text, start === end ? 1 : 3]),
    ...kept.map(([start, , before]) => [start, start, before, 2]),
  ].sort((one, other) => one[0] - other[0] || one[3] - other[3]);
  let [text, at] = ["", 0];
  for (const [start, end, piece] of pieces) {
    text += characters.slice(at, start).join("") + piece;
    at = Math.max(at, end);
  }
  return text + characters.slice(at).join("");
}

async function asked(prepare, question, most) {
  modules.forget();
  Object.assign(program, { printed: { 1: "", 2: "" }, status: undefined });
  [steps, limit, last] = [0, most, 0];
  const answering = async () => {
    const ask = await prepare();
    lines = new Set();
    return question && ask(JSON.parse(question));
  };
  // If all goes idle first, it was waiting for something that will never come.
  const answer = await Promise.race([idle().then(() => null), answering().catch(() => null)]);
  const isWhole = typeof answer === "string" && steps <= most && answer.length <= LONGEST_ANSWER;
  return [isWhole ? answer : null, Math.min(steps, most + 1), request.traced ? [...lines] : [], last];
}

function contain() {
  globalThis.flagpanelStep = step;
  process.exit = (status) => {
    program.status ??= status ?? process.exitCode ?? 0;
    throw LEAVING;
  };
  for (const stream of [process.stdout, process.stderr]) {
    stream.write = (text, ...rest) => {
      print(stream.fd, text);
      rest.findLast((each) => typeof each === "function")?.();
      return true;
    };
  }
  process.on("uncaughtException", crash).on("unhandledRejection", crash);
  process.on("beforeExit", () => setImmediate(onIdle));
}

/** `prepare` loads their code, and returns what asks it a question. */
export async function serve(prepare) {
  const turns = new Int32Array(new SharedArrayBuffer(8));
  new Worker(WATCHDOG, { eval: true, workerData: turns.buffer }).unref();
  contain();
  const files = request.files.map((file) => ({ ...file, characters: [...file.text] }));
  for (const file of files) modules.texts.set(file.path, (file.text = edited(file, [])));
  await asked(prepare, "", 10 * request.most_steps); // libraries are loaded once, which is no trial's work
  let work = 0;
  for (const [at, splices, wanted] of request.trials) {
    const [file, replies] = [files[at], []];
    modules.texts.set(file.path, splices.length ? edited(file, splices) : file.text);
    work += STEPS_TO_COMPILE_A_CHARACTER * file.text.length + STEPS_TO_STRIP_TYPES * /\.[cm]?ts$/.test(file.path);
    for (const [question, most] of wanted.map((each) => request.questions[each])) {
      turns[0] += 1;
      replies.push(await asked(prepare, question, most));
      work += STEPS_TO_ASK + STEPS_TO_LOAD_A_CHARACTER * modules.size + Math.min(steps, most);
    }
    modules.texts.set(file.path, file.text);
    write(3, `${JSON.stringify([Math.round(work), replies])}\n`);
    if (work > request.allowance) break;
  }
  leave(0);
}
