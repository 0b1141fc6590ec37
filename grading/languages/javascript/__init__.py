"""JavaScript and TypeScript, run by Node."""

import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from grading.languages.base import SKIP_INSTALL, Language, Standing
from grading.languages.installation import Installation
from grading.languages.javascript import packages, runners, scripts
from grading.languages.project import Project
from grading.runtimes import Runtime
from grading.runtimes.host import SYSTEM_PATH
from grading.sandbox.contents import BIN, Contents

# It restarts the service at every write of a JSON file, and so at every retry.
NODEMON = r"(?:npx )?\bnodemon(?= [\w./][\w./-]*\.[cm]?js$)"
NODE_FOR_TYPESCRIPT = ("node", "--import", f"{packages.TSX}/tsx/dist/loader.mjs")
# The project's own manager is already on the PATH.
COREPACK = '#!/bin/sh\ncase "$1" in npm|npx|pnpm|yarn) exec "$@";; esac\n'

GLOBALS = (
    "Iterator|Temporal|WebSocket|URLPattern|Float16Array|(?:Async)?DisposableStack|navigator|crypto|File"
    "|CustomEvent|localStorage|window|document|prompt|alert|Deno|Bun"
)
BUILT_INS = r"Object|Array|Map|Set|Promise|RegExp|Math|JSON|Error|URL|Intl|Uint8Array|process|import\.meta"
# Iterators gained these in Node 22. Arrays always had them, so only their use on an iterator is new.
HELPERS = "map|filter|some|every|find|reduce|flatMap|forEach|take|drop|toArray"
MAKES_AN_ITERATOR = r"\.(?:keys|values|entries)\(\)|\.matchAll\(|\byield\b|Symbol\.iterator"
# A name that a module from elsewhere is bound to, or that is taken out of one.
IMPORTED = (
    r"""\b{name}\b[\w\s,]{{0,200}}\}}?\s*(?:= *(?:require\(['"][^./]|(?:{built_ins})\b)|from ['"][^./])"""
)


class JavaScript(Language):
    name = "javascript"
    suffixes = (".js", ".mjs", ".cjs")
    manifests = ("package.json",)

    tools = {"node": "Node", "npm": "npm", "deno": "Deno", "bun": "Bun"}
    toolchain = "node"
    version_files = {
        "package.json": r'"engines"\s*:\s*\{[^}]*"node"\s*:\s*"([^"]+)',
        ".nvmrc": r"^v?(\d+)",
        ".node-version": r"^v?(\d+)",
        ".tool-versions": r"^node(?:js)? (\d+)",
        "Dockerfile": r"^FROM \S*node:(\d+)",
    }
    additions = {
        "20": r"\.(?:toSorted|toReversed|toSpliced|isWellFormed|toWellFormed)(?=\()",
        "20.11": r"import\.meta\.(?:dirname|filename)",
        "20.12": r"process\.loadEnvFile|crypto\.hash(?=\()|\bstyleText(?=\()",
        "21": r"\b(?:Object|Map)\.groupBy",
        "22": r"Array\.fromAsync|Promise\.withResolvers|Iterator\.from|fs\.glob(?:Sync)?\b"
        r"|(?<!\b[_zR])(?<!lodash)"  # libraries have functions of the same names
        r"\.(?:union|intersection|(?:d|symmetricD)ifference|is(?:Sub|Super)setOf|isDisjointFrom)(?=\()"
        rf"|\.(?:keys|values|entries)\(\)\s*\.(?:{HELPERS})(?=\()",
        "22.13": r"node:sqlite",
        "23": r"Promise\.try|\(\?[ims]{1,3}:",
        "24": r"RegExp\.escape|Error\.isError|import\.meta\.main|^ *(?:await )?using \w+(?= =)",
        "25": r"Uint8Array\.from(?:Base64|Hex)|\.to(?:Base64|Hex)(?=\()",
        "26": r"\.getOrInsert(?:Computed)?(?=\()|Iterator\.concat",
    }

    grammar = "tree_sitter_javascript"
    nodes = {
        "comment": "comment hash_bang_line",
        "string": "string template_string regex",
        "function": "function_declaration function_expression arrow_function method_definition",
        "class": "class_declaration abstract_class_declaration class",
        "call": "call_expression new_expression",
        "member": "member_expression",
        "binding": "variable_declarator assignment_expression pair field_definition public_field_definition",
        "block": "statement_block program switch_case",
        "if": "if_statement",
        "else": "else_clause",
        "return": "return_statement",
        "import": "import_statement export_statement",
    }
    syntax_error = r"\bSyntaxError\b"
    undefined_name = r"ReferenceError: ([\w$]+) is not defined(?! in ES)"
    obstacles = {
        r"Cannot find (?:module|package) '([^./][^']*)'": "The package `{0}` is not installed",
        r"No such built-in module: ([\w:/]+)": "{runtime} has no `{0}`",
        rf"\b({GLOBALS}) is not defined": "{runtime} has no `{0}`",
        r"module '([^./][^']*)' does not provide an export named '(\w+)'": "{runtime} has no `{0}.{1}`",
        r"node: bad option: (\S+)": "{runtime} has no option `{0}`",
        r"ERR_REQUIRE_ESM|Cannot use import statement outside|Unexpected token 'export'": (
            "It mixes the two kinds of module in a way that {runtime} does not allow"
        ),
        r'Unknown file extension "\.[cm]?ts"': "{runtime} cannot run TypeScript",
        r"Could not locate the bindings file|No native build was found|ERR_DLOPEN_FAILED": (
            "The native part of a package could not be built"
        ),
        r"waits at the top level for input|ERR_USE_AFTER_CLOSE": (
            "It asks for input, and nobody is there to type it"
        ),
    }

    compiler = scripts.COMPILER
    interpreter = "node"
    commands = (
        r"(?:npm|yarn|pnpm) (?:(?:--filter|-F|workspace|--prefix|-w) \S+ )?(?:start|dev|serve|run \S+)"
        r"|npx \S+|(?:node|tsx|ts-node) \S*[\w./-]"
    )
    imports = r"""/{stem}(\.[cm]?[jt]sx?)?['"]"""
    reads_input = r"stdin|read(?:File)?Sync\(\s*0|prompt-sync|readline-sync"
    serves = r"\.listen\(|\b(?:run|serve)\(|HttpServer"

    test_files = (
        r"(?:.*/)?(?:(?:tests?|spec|__tests__|__snapshots__)/.*"
        r"|(?:(?:[^/]*[._-])?test|test-[^/]*|[^/]*[.-]spec)\.[cm]?[jt]sx?)"
    )
    runner_files = (
        r"(?:jest|vitest|vite|ava)[.-](?:config|setup|workspace)\.[\w.]+|\.(?:mocharc|taprc)[\w.]*|__mocks__/.*"
        r"|(?:setupTests|tests?[.-]setup|setup[.-]tests?)\.\w+|node\.config\.json|jasmine\.(?:json|m?js)"
    )
    runner_code = r"\b(?:describe|it|test)\.only\(|\bprocess\.exit\(0?\)"
    runner_settings = {
        "package.json": ("scripts.*test*", "jest", "mocha", "ava", "tap", "devDependencies+"),
    }

    def provide(self, contents: Contents, project: Project) -> None:
        settings = {"offline": "true", "update_notifier": "false", "logs_max": "0"}
        contents.environment |= {f"npm_config_{name}": value for name, value in settings.items()}
        if not (node := self.mount(contents, project)):
            return
        contents.links[f"{BIN}/node"] = node.executable
        if npm := _npm(node, contents):
            if npm.name == "npm-cli.js":
                contents.links[f"{BIN}/npx"] = str(npm.with_name("npx-cli.js"))
            contents.add_text(f"{BIN}/npm", f'#!/bin/sh\n{SKIP_INSTALL}exec "{npm}" "$@"\n')
            for name in ("yarn", "pnpm"):
                contents.add_text(f"{BIN}/{name}", '#!/bin/sh\nexec npm "${@:-install}"\n')
            contents.add_text(f"{BIN}/corepack", COREPACK)

    def install(self, installation: Installation, contents: Contents, test_command: str) -> None:
        if test_command:
            runners.provide(contents)
        packages.install(installation, contents, self.label(installation.project), test_command)

    def start_commands(self, project: Project) -> Iterator[tuple[Standing, str, str]]:
        yield from ((standing, "package.json", text) for standing, text in scripts.start_commands(project))
        if re.search(r'"main" ?:', project.read("package.json")):
            yield Standing.GUESS, "package.json", "node ."

    def simplified(self, command: str, project: Project) -> str:
        """The script itself. npm is slow to start, and passes on a SIGTERM that its child has already had."""
        script = re.sub(r"\btsx watch\b", "tsx", re.sub(NODEMON, "node", scripts.inlined(project, command)))
        if re.search(r"(?:^|&& )(?:\w+=\S+ )*(?:node|tsx) [^&;|]*$", script):
            return script
        return re.sub(NODEMON, "node", command)

    def declared_tests(self, project: Project) -> str | None:
        return scripts.test_command(project)

    def test_commands(self, project: Project, files: list[Path]) -> Iterator[str]:
        text = "\n".join(map(project.read, files))
        named = "" if "node:test" in text else project.read("package.json") + text
        is_typed = project.written_in(TypeScript()) or project.written_in(Jsx())
        node = shlex.join(NODE_FOR_TYPESCRIPT) if is_typed else "node"
        names = " ".join(map(project.argument, files))
        if (runner := runners.named_in(named)) == "mocha":  # by itself it finds only JavaScript, in test/
            yield f"mocha --import={NODE_FOR_TYPESCRIPT[-1]} {names}" if is_typed else f"mocha {names}"
        else:
            yield runner or f"{node} --test {names}"

    def with_results(self, command: str, project: Project) -> str:
        # The scripts themselves, so that their runner can be reached.
        command = scripts.spread(project, scripts.inlined(project, command))
        return runners.with_results(command, self.version(project))

    def rejects(self, text: str, error: str) -> bool:
        # Older versions took `assert` after an import, which the grammar does not.
        older = re.sub(r"""(?<=['"]) assert(?= *\{)""", " with", text)
        return "has already been declared" in error or super().rejects(older, error)

    def obstacle(self, error: str, project: Project) -> str | None:
        """Also a function that is missing from something not theirs, since another version may have it."""
        if reason := super().obstacle(error, project):
            return reason
        code = "\n".join(
            project.read(path) for path in project.files if re.fullmatch(r"\.[cm]?[jt]sx?", path.suffix)
        )
        for callee in re.findall(
            r"((?:[\w$.()]|intermediate value){1,200}) is not a (?:function|constructor)", error
        ):
            owner, method = re.split(r"[.(]", callee)[0], callee.rpartition(".")[2]
            imported = IMPORTED.format(name=re.escape(owner), built_ins=BUILT_INS)
            is_theirs = not (re.fullmatch(BUILT_INS, owner) or (owner and re.search(imported, code)))
            is_helper = re.fullmatch(HELPERS, method) and re.search(MAKES_AN_ITERATOR, code)
            if not is_theirs or (is_helper and self.version(project) < (22,)):
                return f"{self.label(project)} has no `{callee}`"
        return None


class TypeScript(Language):
    """It shares Node and package.json with JavaScript, and runs through tsx where no script builds it."""

    name = "typescript"
    suffixes: tuple[str, ...] = (".ts", ".mts", ".cts")
    tools, toolchain = JavaScript.tools, JavaScript.toolchain
    nodes = JavaScript.nodes
    grammar = "tree_sitter_typescript:language_typescript"
    syntax_error = r"Transform failed with|error TS1\d{3}:"
    undefined_name = JavaScript.undefined_name
    interpreter, reads_input, serves = "tsx", JavaScript.reads_input, JavaScript.serves
    version_files, additions = JavaScript.version_files, JavaScript.additions
    imports, test_files = JavaScript.imports, JavaScript.test_files
    runner_files, runner_settings = JavaScript.runner_files, JavaScript.runner_settings
    runner_code = JavaScript.runner_code

    def rejects(self, text: str, error: str) -> bool:
        return "has already been declared" in error or super().rejects(text, error)

    def obstacle(self, error: str, project: Project) -> str | None:
        return JavaScript().obstacle(error, project)

    def test_commands(self, project: Project, files: list[Path]) -> Iterator[str]:
        return JavaScript().test_commands(project, files)

    def run_file(self, project: Project, path: Path) -> Iterator[str]:
        if not path.name.endswith(".d.ts"):
            yield from super().run_file(project, path)


class Jsx(TypeScript):
    """Components, with types or without. They are tested and read, and never started."""

    name = "tsx"
    suffixes = (".tsx", ".jsx")
    grammar = "tree_sitter_typescript:language_tsx"

    def run_file(self, project: Project, path: Path) -> Iterator[str]:
        yield from ()


def _npm(node: Runtime, contents: Contents) -> Path | None:
    """npm's file in a sandbox. The host may keep its own apart from Node."""
    if not node.is_hosts:
        return Path(node.home, "lib/node_modules/npm/bin/npm-cli.js")
    if not (found := shutil.which("npm") or shutil.which("npm", path=SYSTEM_PATH)):
        return None
    if (npm := Path(found).resolve()).name == "npm-cli.js":
        contents.mount_in_place(npm.parent.parent)
    return npm
