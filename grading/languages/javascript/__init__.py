"""JavaScript and TypeScript, run by the worker's Node."""

import os
import re
import shutil
from pathlib import Path

from grading.languages.base import Language, Project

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
    suffixes: tuple[str, ...] = (".js", ".mjs", ".cjs")
    manifests = ("package.json",)

    tools = {"node": "Node", "npm": "npm", "deno": "Deno", "bun": "Bun"}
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
            "A package needs its native part built, and install scripts are never run"
        ),
        r"waits at the top level for input|ERR_USE_AFTER_CLOSE": (
            "It asks for input, and nobody is there to type it"
        ),
    }

    compiler = r"(?:npx )?tsc\b(?!.*(?:-w|--watch)).*|(?:npm|pnpm|yarn) (?:run )?build"

    def executable(self) -> Path | None:
        found = shutil.which("node") or shutil.which("node", path=os.defpath)
        return Path(found).resolve() if found else None

    def rejects(self, text: str, error: str) -> bool:
        # Older versions took `assert` after an import, which the grammar does not.
        older = re.sub(r"""(?<=['"]) assert(?= *\{)""", " with", text)
        return "has already been declared" in error or super().rejects(older, error)

    def obstacle(self, error: str, project: Project) -> str | None:
        """Also a function that is missing from something not theirs, since another version may have it."""
        if reason := super().obstacle(error, project):
            return reason
        code = project.code(self)
        for callee in re.findall(
            r"((?:[\w$.()]|intermediate value){1,200}) is not a (?:function|constructor)", error
        ):
            owner, method = re.split(r"[.(]", callee)[0], callee.rpartition(".")[2]
            imported = IMPORTED.format(name=re.escape(owner), built_ins=BUILT_INS)
            is_theirs = not (re.fullmatch(BUILT_INS, owner) or (owner and re.search(imported, code)))
            is_helper = re.fullmatch(HELPERS, method) and re.search(MAKES_AN_ITERATOR, code)
            if not is_theirs or (is_helper and self.version < (22,)):
                return f"{self.runtime} has no `{callee}`"
        return None


class TypeScript(JavaScript):
    name = "typescript"
    suffixes = (".ts", ".mts", ".cts")
    grammar = ""

    def unsupported(self, project: Project) -> str | None:
        return "It is written in TypeScript, and no command was found that builds or runs it"
