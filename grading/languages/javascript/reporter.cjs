// Appends each test's result to a JUnit file as it comes, under `node --test`, Jest, Mocha or Jasmine. Those that
// write JUnit themselves do so at the end, which a test that hangs or leaves its server open never reaches.

const { appendFileSync } = require("node:fs");
const { relative, resolve } = require("node:path");
const { Transform } = require("node:stream");

const quoted = (text) =>
  `"${text.replace(/\x1b\[[\d;]*m|[\0-\b\v\f\x0e-\x1f]/g, "").replace(/["&<\n]/g, (mark) => `&#${mark.charCodeAt(0)};`)}"`;

const seen = new Map();

// `titles` are the test's own, after those of its parents. With none, the result is that of the whole file.
function note(file, titles, result, error = "", isLeaf = titles.length > 0) {
  const name = titles.at(-1) ?? relative("/submission", file);
  let id = [relative(process.cwd(), file), titles.join(" > ")].filter(Boolean).join("::");
  seen.set(id, (seen.get(id) ?? 0) + 1);
  if (seen.get(id) > 1) id += ` #${seen.get(id)}`;
  const names = `name=${quoted(name)} id=${quoted(id)} leaf="${isLeaf ? "yes" : "no"}"`;
  const message = `${error}`.split(/\n +at /)[0].slice(0, 1000);
  const stack = quoted(`${error.stack ?? error}`.slice(-4000)).slice(1, -1).replaceAll("]]>", "");
  const inside = { passed: "", failed: `<failure message=${quoted(message)}>${stack}</failure>` }[result] ?? "<skipped/>";
  appendFileSync(process.env.FLAGPANEL_RESULTS, `<testcase ${names}>${inside}</testcase>\n`);
}

function watch(mocha) {
  const noting = (result) => (test, error = "") => {
    console.log(`${result}: ${test.fullTitle()}`, error.stack ?? error);
    // A hook that fails takes the tests that it serves with it.
    if (test.type === "hook") test.parent.eachTest((each) => each.state || noting(result)(each, error));
    else note(test.file ?? "", test.titlePath(), result, error, Boolean(test.file));
  };
  mocha.on("pass", noting("passed")).on("fail", noting("failed")).on("pending", noting("skipped"));
}

module.exports = class extends Transform {
  open = []; // the titles of the tests that have started, by depth

  constructor(mocha) {
    super({ writableObjectMode: true });
    if (mocha?.suite) watch(mocha);
  }

  // Node's
  _transform({ type, data }, _, done) {
    if (type === "test:start") this.open.splice(data.nesting, Infinity, data.name);
    if ((type === "test:pass" || type === "test:fail") && data.details.type !== "suite") {
      const error = data.details.error?.cause ?? data.details.error ?? "";
      const result = data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : "failed";
      const file = (data.file ?? data.name).replace(/^file:\/\//, "");
      const titles = [...this.open.slice(0, data.nesting), data.name].filter((title) => resolve(title) !== file);
      const hasSubtests = this.open.length > data.nesting + 1;
      note(file, titles, result, error, titles.length > 0 && !hasSubtests);
    }
    done();
  }

  // Jasmine's, which does not know a test's file
  specDone({ fullName, description, status, failedExpectations: [failure] }) {
    console.log(`${status}: ${fullName}`, failure?.message ?? "");
    note(".", [fullName.slice(0, -description.length).trim(), description].filter(Boolean), status, failure?.message);
  }

  // Jest's
  onTestResult(_, { testResults, testExecError, testFilePath }) {
    if (testExecError) note(testFilePath, [], "failed", testExecError.message);
    for (const { ancestorTitles, title, status, failureMessages } of testResults) {
      note(testFilePath, [...ancestorTitles, title], status, failureMessages[0]);
    }
  }
};
