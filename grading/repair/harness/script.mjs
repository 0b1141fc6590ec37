// A driver for a JavaScript or TypeScript program, as script.py describes.

import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { dirname } from "node:path";
import { Readable } from "node:stream";

import { crash, idle, modules, print, program, serve, settings } from "./trials.mjs";

const real = { ...fs };
const isStdin = (file) => file === 0 || file === "/dev/stdin";
let stdin = Buffer.of();

fs.readFileSync = (file, options) => {
  if (!isStdin(file)) return real.readFileSync(file, options);
  return options ? stdin.toString(options.encoding ?? options) : stdin;
};
for (const name of ["writeSync", "writeFileSync"]) {
  fs[name] = (file, text, ...rest) => (file === 1 || file === 2 ? print(file, text) : real[name](file, text, ...rest));
}
syncBuiltinESMExports();
modules.main = settings.path;
for (const name of ["process", "node:process"]) modules.standIns.set(name, process);

async function ask(question) {
  for (const [name, text] of Object.entries(question.files)) {
    real.mkdirSync(dirname(name), { recursive: true });
    real.writeFileSync(name, text);
  }
  stdin = Buffer.from(question.stdin);
  const stream = Object.assign(Readable.from([stdin], { objectMode: false }), { fd: 0 });
  Object.defineProperty(process, "stdin", { value: stream, configurable: true, enumerable: true });
  process.argv = [process.argv[0], settings.path, ...settings.args, ...question.args];
  process.exitCode = undefined;
  modules.import(settings.path).catch(crash);
  await idle();
  for (const name of Object.keys(question.files)) real.rmSync(name, { force: true });
  return JSON.stringify([program.printed[1], program.printed[2], program.status ?? process.exitCode ?? 0]);
}

await serve(() => ask);
