import { createHash } from "node:crypto";

type User = Record<string, string | null>;
interface Condition { attribute: string; operator: string; value: any }
interface Rule { conditions: Condition[]; value: boolean; percentage?: number }
interface Flag { key: string; enabled: boolean; default: boolean; rules: Rule[] }

const buckets = new Map<string, number>();

function bucket(key: string, id: string): number {
  const seed = `${key}:${id}`;
  if (!buckets.has(seed)) {
    buckets.set(seed, parseInt(createHash("sha256").update(`${key}:${id}`).digest("hex").slice(0, 8), 16) % 100);
  }
  return buckets.get(seed)!;
}

function holds(user: User, { attribute, operator, value }: Condition): boolean {
  const actual = user[attribute];
  if (actual == null) return false;
  if (operator === "eq") return actual === value;
  if (operator === "in") return value.includes(actual);
  if (operator === "~=") return actual.toLowerCase().includes(value.toLowerCase());
  try {
    return operator === "regex" && actual.search(new RegExp(value)) === 0;
  } catch {
    return false;
  }
}

export function evaluateFlag(user: User, flag: Flag): boolean {
  const values: boolean[] = [];
  for (const rule of flag.enabled ? flag.rules : []) {
    if (!rule.conditions.every((each) => holds(user, each))) continue;
    if (rule.percentage === undefined || bucket(flag.key, user.user_id!) < rule.percentage) values.push(rule.value);
  }
  return values.length ? values.includes(true) : flag.default;
}
