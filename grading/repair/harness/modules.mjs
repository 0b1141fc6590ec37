// Loads a submission's modules from text, as often as it is asked to. Node's own loaders keep a module for good.

import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import vm from "node:vm";

const SUFFIXES = [".js", ".ts", ".mjs", ".cjs", ".json"];
const WRAPPER = ["exports", "require", "module", "__filename", "__dirname"];
const OPENING = "globalThis.flagpanelScope = (name) => eval(name);";

function synthetic(exports) {
  const names = Object.keys(exports);
  const module = new vm.SyntheticModule(names, () => names.forEach((name) => module.setExport(name, exports[name])));
  return module;
}

/** What `import` makes of CommonJS exports. */
const namespace = (exports) => ({ ...exports, default: exports?.__esModule ? exports.default : exports });

export class Modules {
  texts = new Map(); // by path; any other file of theirs is read from the disk
  standIns = new Map(); // what a driver gives in place of a package, by its name
  main = ""; // the path of the file that is run as a program
  size = 0; // of all that has been loaded since `forget`
  #opened = "";
  #compiled = new Map();
  #places = new Map();
  #packages = new Map();
  #loaded = new Map();
  #esbuild;

  constructor(esbuild) {
    this.#esbuild = esbuild;
  }

  forget() {
    [this.#loaded, this.size] = [new Map(), 0];
  }

  async import(path) {
    const module = this.#module(path);
    if (module.status === "unlinked") await module.link((name, { identifier }) => this.#linked(name, identifier));
    await module.evaluate();
    return module.namespace;
  }

  /** Its exports, and those of these names that it defines. A script that ends in an error still has them. */
  async open(path, names) {
    this.#opened = path;
    const exports = await this.import(path).catch(() => ({}));
    const lookUp = (name) => globalThis.flagpanelScope(`typeof ${name} === "undefined" ? undefined : ${name}`);
    return { exports, defined: () => Object.fromEntries(names.map((name) => [name, lookUp(name)])) };
  }

  #module(path) {
    const { code, run } = this.#compile(path);
    if (run) return synthetic(namespace(this.#required(path)));
    if (!this.#loaded.has(path)) {
      const initializeImportMeta = (meta) =>
        Object.assign(meta, { url: pathToFileURL(path).href, filename: path, dirname: dirname(path), main: path === this.main });
      const importModuleDynamically = (name) => this.#imported(name, path);
      this.#loaded.set(path, new vm.SourceTextModule(code, { identifier: path, initializeImportMeta, importModuleDynamically }));
      this.size += code.length;
    }
    return this.#loaded.get(path);
  }

  async #linked(name, from) {
    const path = this.#place(name, from);
    if (path) return this.#module(path);
    if (this.standIns.has(name)) return synthetic(namespace(this.standIns.get(name)));
    if (!this.#packages.has(name)) {
      const exports = await import(import.meta.resolve(name, pathToFileURL(from).href));
      if (!this.#packages.has(name)) this.#packages.set(name, synthetic(exports));
    }
    return this.#packages.get(name);
  }

  async #imported(name, from) {
    const module = await this.#linked(name, from);
    if (module.status === "unlinked") await module.link((inner, { identifier }) => this.#linked(inner, identifier));
    await module.evaluate();
    return module;
  }

  #required(path) {
    if (!this.#loaded.has(path)) {
      const module = { exports: {}, filename: path };
      const require = (name) => {
        const theirs = this.#place(name, path);
        return theirs ? this.#required(theirs) : (this.standIns.get(name) ?? createRequire(path)(name));
      };
      this.#loaded.set(path, module);
      require.main = this.#loaded.get(this.main);
      this.#compile(path).run.call(module.exports, module.exports, require, module, path, dirname(path));
    }
    return this.#loaded.get(path).exports;
  }

  /** `run` is its function if it is CommonJS, and else `code` is an ECMAScript module. */
  #compile(path) {
    if (!this.texts.has(path)) this.texts.set(path, readFileSync(path, "utf8"));
    const text = this.texts.get(path);
    const known = this.#compiled.get(path);
    if (known?.text === text) return known;
    let code = path.endsWith(".json") ? `module.exports = ${text}` : text.replace(/^\uFEFF?(#!.*)?/, "");
    if (/\.[cm]?ts$/.test(path)) {
      code = createRequire(path)(this.#esbuild).transformSync(code, { loader: "ts", target: "node20" }).code;
    }
    code = path === this.#opened ? OPENING + code : code;
    let run;
    try {
      const importModuleDynamically = (name) => this.#imported(name, path);
      const isModule = known ? !known.run : /\.m[jt]s$/.test(path);
      run = isModule ? undefined : vm.compileFunction(code, WRAPPER, { filename: path, importModuleDynamically });
    } catch (error) {
      if (known) throw error; // an edit does not change the kind of a module
    }
    this.#compiled.set(path, { text, code, run });
    return this.#compiled.get(path);
  }

  /** The file of theirs that a name refers to, if it refers to one. */
  #place(name, from) {
    if (!/^[./]/.test(name)) return undefined;
    const base = resolve(dirname(from), name);
    if (!this.#places.has(base)) {
      const guesses = [base, base.replace(/js$/, "ts"), ...SUFFIXES.flatMap((end) => [base + end, `${base}/index${end}`])];
      this.#places.set(base, guesses.find((path) => statSync(path, { throwIfNoEntry: false })?.isFile()));
    }
    return this.#places.get(base);
  }
}
