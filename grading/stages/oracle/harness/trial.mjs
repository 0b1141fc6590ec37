// A driver for quick trials of edits, as trial.py describes.

import { answer, classesIn, find } from "/tools/call.mjs";
import { modules, serve, settings } from "./trials.mjs";

const { path, names } = settings;
const classes = classesIn(path);

await serve(async () => {
  const { exports, defined } = await modules.open(path, [...names, ...classes]);
  const func = find(exports, names) ?? find(defined(), names);
  return async (cases) => {
    const lines = [];
    for (const each of cases) lines.push(await answer(func, each));
    return lines.join("\n");
  };
});
