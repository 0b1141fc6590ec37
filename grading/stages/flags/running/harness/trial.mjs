// A driver for quick trials of edits, as trial.py describes.

import { decide, encode, entries, wantedBy } from "/tools/call.mjs";
import { modules, serve, settings } from "./trials.mjs";

const wanted = wantedBy(settings.name);
const chosenAmong = (exports) => [...entries(exports, wanted)].find(({ name }) => name === settings.chosen);

await serve(async () => {
  const { exports, defined } = await modules.open(settings.path, wanted.map(([name]) => name));
  const entry = chosenAmong(exports) ?? chosenAmong(defined());
  return async ({ users, flags }) => JSON.stringify({ marks: encode(await decide(entry, users, flags)).marks });
});
