import { createHash } from "node:crypto";

const patterns = new Map();

function pattern(source) {
  if (!patterns.has(source)) {
    try {
      patterns.set(source, new RegExp(`^(?:${source})`));
    } catch {
      patterns.set(source, null);
    }
  }
  return patterns.get(source);
}

const tests = {
  eq: (actual, wanted) => actual === wanted,
  in: (actual, wanted) => wanted.includes(actual),
  "~=": (actual, wanted) => actual.toLowerCase().includes(wanted.toLowerCase()),
  regex: (actual, wanted) => pattern(wanted)?.test(actual) ?? false,
};

const holds = (user, { attribute, operator, value }) =>
  user[attribute] != null && (tests[operator]?.(user[attribute], value) ?? false);

function inRollout(user, flag, rule) {
  const hex = createHash("sha256").update(`${flag.key}:${user.user_id}`).digest("hex");
  return parseInt(hex.substring(0, 8), 16) % 100 < (rule.percentage ?? 100);
}

export function evaluateFlag(user, flag) {
  const matched = (flag.enabled ? flag.rules : [])
    .filter((rule) => rule.conditions.every((condition) => holds(user, condition)))
    .filter((rule) => inRollout(user, flag, rule));
  if (matched.length === 0) return flag.default;
  return matched.some((rule) => rule.value);
}
