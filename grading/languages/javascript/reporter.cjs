// Appends each test's result to a JUnit file as it comes, under `node --test` or Jest. Jest has no JUnit reporter,
// and Node's writes only at the end, which a failed test that leaves its server open never reaches.

const { appendFileSync } = require("node:fs");
const { relative } = require("node:path");
const { Transform } = require("node:stream");

const quoted = (text) =>
  `"${text.replace(/\x1b\[[\d;]*m|[\0-\b\v\f\x0e-\x1f]/g, "").replace(/["&<\n]/g, (mark) => `&#${mark.charCodeAt(0)};`)}"`;

function note(name, result, message = "") {
  const inside = { passed: "", failed: `<failure message=${quoted(message.slice(0, 1000))}/>` }[result] ?? "<skipped/>";
  appendFileSync(process.env.FLAGPANEL_RESULTS, `<testcase name=${quoted(name)}>${inside}</testcase>\n`);
}

module.exports = class extends Transform {
  constructor() {
    super({ writableObjectMode: true });
  }

  // Node's
  _transform({ type, data }, _, done) {
    if ((type === "test:pass" || type === "test:fail") && data.details.type !== "suite") {
      const error = data.details.error?.cause ?? data.details.error ?? "";
      const result = data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : "failed";
      note(data.name.replace("/submission/", ""), result, `${error}`);
    }
    done();
  }

  // Jest's
  onTestResult(_, { testResults, testExecError, testFilePath }) {
    if (testExecError) note(relative("/submission", testFilePath), "failed", testExecError.message);
    for (const { title, status, failureMessages } of testResults) {
      note(title, status, failureMessages[0]?.split(/\n +at /)[0]);
    }
  }
};
