// Called from a candidate's JavaScript wherever a process or an object begins. See amnesia.py, its twin.
const { spawnSync } = require("child_process");

const FORGET = "/opt/amnesia/forget.py";
const modules = new Set();

function moduleBegan(file) {
  if (modules.size === 0 || modules.has(file)) forget([]);
  modules.add(file);
}

function objectBegan(values) {
  const file = caller();
  const byATest = file !== undefined && !modules.has(file);
  if (byATest && !values.some(isLiveStore)) forget(paths(values, 3));
}

// The file that called the builder, where that is one of the submission's.
function caller() {
  const { prepareStackTrace } = Error;
  Error.prepareStackTrace = (_, frames) => frames;
  const trace = {};
  Error.captureStackTrace(trace, objectBegan);
  const frames = trace.stack;
  Error.prepareStackTrace = prepareStackTrace;
  const files = frames.slice(1).map((frame) => frame.getFileName()).filter(Boolean);
  const file = decodeURI(files[0] ?? "").replace(/^file:\/\/|\?.*/g, "");
  return file.startsWith("/submission/") ? file : undefined;
}

function isLiveStore(value) {
  if (value === null || typeof value !== "object" || Array.isArray(value) || "href" in value) return false;
  const methods = Object.values(value).filter((part) => typeof part === "function");
  const isInstance = !["Object", "Config", undefined].includes(value.constructor?.name);
  return isInstance || methods.length > 1 || Object.values(value).some((part) => part?.constructor?.name?.endsWith("Store"));
}

function paths(value, depth) {
  if (typeof value === "string") return value.includes("\0") || value.length > 1000 ? [] : [value];
  if (!depth || value === null || typeof value !== "object") return [];
  return Object.values(value).flatMap((part) => paths(part, depth - 1));
}

function forget(found) {
  spawnSync(FORGET, found, { stdio: "ignore" });
}

module.exports = { moduleBegan, objectBegan };
module.exports.default = module.exports; // where tsc has turned the import into a require
