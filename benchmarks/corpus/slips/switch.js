const crypto = require("crypto");

function bucket(flagKey, userId) {
  const hash = crypto.createHash("sha256").update(flagKey + ":" + userId).digest();
  return hash.readUInt32BE(0) % 100;
}

function holds(user, condition) {
  const actual = user[condition.attribute];
  if (actual === undefined || actual === null) return false;
  let result = false;
  switch (condition.operator) {
    case "eq":
      result = actual === condition.value;
      break;
    case "in":
      result = condition.value.indexOf(actual) >= 0;
      break;
    case "~=":
      result = actual.toLowerCase().includes(condition.value.toLowerCase());
      break;
    case "regex":
      try {
        result = new RegExp("^(?:" + condition.value + ")").test(actual);
      } catch (error) {
        result = false;
      }
      break;
  }
  return result;
}

function evaluateFlag(user, flag) {
  if (!flag.enabled) return flag.default;
  let sawFalse = false;
  for (let i = 0; i < flag.rules.length; i++) {
    const rule = flag.rules[i];
    let all = true;
    for (let j = 0; j < rule.conditions.length; j++) {
      all = all && holds(user, rule.conditions[j]);
    }
    if (!all) continue;
    if (rule.percentage !== undefined && bucket(flag.key, user.user_id) >= rule.percentage) continue;
    if (rule.value) return true;
    sawFalse = true;
  }
  return sawFalse ? false : flag.default;
}

module.exports = { evaluateFlag };
