"""Amnesia: each new object or process starts without the files that earlier ones wrote.

Their code is made to call tools/forget.py wherever a life begins. Reads and writes stay as they are, so a
test that never starts anything anew stays green.
"""

import ast
import json
import re
from collections.abc import Callable, Iterator

from grading.languages.python import SITE_PACKAGES
from grading.own_tests import tools
from grading.own_tests.faults.mutation import Edit, Mutation, edited, inside
from grading.own_tests.source import Source, parse
from grading.own_tests.written import Function
from grading.sandbox.contents import BIN

FOLDER = "/opt/amnesia"
FORGET = f"{FOLDER}/forget.py"
PYTHON_HOOK = "__import__('flagpanel_amnesia')"

BUILDER_NAME = re.compile(
    r"_?(?i:create|make|build|open|init|initiali[sz]e|new|start|restart|boot|setup|connect|serve|run|main|(?:re)?load"
    r"|restore|recover|replay)(?:$|_|[A-Z])(?!(?i:.*(?:response|reply|key|error|body|path|name|hash|payload)))"
)
RELOADER_NAME = re.compile(r"_?(?:(?:re)?load|restore|recover|replay|reopen)(?:$|_|[A-Z])")
KEEPS_STATE = re.compile(
    r"(?i)open\(|path|file|\bdir|folder|sqlite|dbm|shelve|\bdb\b|store|\bfs\b|load|save|persist"
)
NOT_A_STORE = re.compile(
    r"Error|Exception|Enum|NamedTuple|TypedDict|Protocol|Handler|Response|Request|Config|Settings"
)
SERVER = re.compile(r"\b(?:Flask|FastAPI|Starlette|Bottle|Application|\w*Server|express|[Ff]astify|Koa)\(")
TAKES_A_KEY = re.compile(r"(?i)\b(?:key|k|req|request)\b")

JS_FUNCTION = re.compile(
    r"\bfunction\b\*? *(?P<declared>[\w$]*) *\(|(?P<assigned>[\w$]+) *[=:] *(?:async *)?(?=\(|[\w$]+ *=>)"
    r"|^[ \t]*(?:(?:static|async) +)*(?P<method>[\w$]+) *\(",
    re.MULTILINE,
)
JS_CLASS = re.compile(r"\bclass\b[^{};]*\{")
JS_BODY = re.compile(r"(?: *:[^{};=\n]+)? *(?:(=>)\s*|\s*(?=\{))")
JS_RETURNS_METHODS = re.compile(
    r"\breturn +(?:new (?!Promise|Error|Map|Response)|\{(?=[^}]*(?:\(|=>))"
    r"|(?:async +)?(?:function\b|\([^()]*\) *=>))"
)
JS_PARAMETER = re.compile(r"(?<![\w$.])[A-Za-z_$][\w$]*(?= *(?:[,=:})]|$))")


def mutations(sources: list[Source]) -> Iterator[Mutation]:
    rewriters: dict[str | None, Callable[[Source], str]] = {
        "python": _python,
        "javascript": _javascript,
        "perl": _perl,
        "java": _java,
    }
    rewritable = (source for source in sources if source.language in rewriters and source.text)
    files = {inside(source): rewriters[source.language](source).encode() for source in rewritable}
    if files:
        files[FORGET] = f"#!{BIN}/python -IS\n".encode() + tools.read("forget.py")
        files[f"{SITE_PACKAGES}/flagpanel_amnesia.py"] = tools.read("amnesia.py")
        files[f"{FOLDER}/amnesia.cjs"] = tools.read("amnesia.cjs")
        yield Mutation(files, mark=f"{FOLDER}/forgotten", disarmed={FORGET: b"#!/bin/sh\n"})


def _python(source: Source) -> str:
    tree = parse(source.text)
    if not tree.body:
        return source.text
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    stores = [node for node in classes if _is_python_store(node)]
    builders = [node for node in tree.body if isinstance(node, Function) and _is_python_builder(node)]
    builders += [
        node for store in stores for node in store.body if isinstance(node, Function) and _remakes(node)
    ]
    for builder in builders:
        arguments = "[value for name, value in locals().items() if name != 'self']"
        _insert(builder, f"{PYTHON_HOOK}.object_began({arguments})")
    for store in stores:
        store.decorator_list.insert(0, ast.parse(f"{PYTHON_HOOK}.store_class", mode="eval").body)
    _insert(tree, f"{PYTHON_HOOK}.module_began(__import__('sys')._getframe().f_code.co_filename)")
    return source.text.partition("\n")[0] * source.text.startswith("#!") + "\n" + ast.unparse(tree)


def _is_python_store(node: ast.ClassDef) -> bool:
    has_methods = any(isinstance(part, Function) and not part.name.startswith("_") for part in node.body)
    heading = " ".join([node.name, *map(ast.unparse, node.bases)])
    acts = has_methods or "Server" in heading or "def __call__" in ast.unparse(node)
    return acts and not NOT_A_STORE.search(heading) and bool(KEEPS_STATE.search(ast.unparse(node)))


def _is_python_builder(node: Function) -> bool:
    if TAKES_A_KEY.search(" ".join(argument.arg for argument in node.args.args)):
        return False
    inner = {part.name for part in node.body if isinstance(part, Function | ast.ClassDef)}
    returned = {part.id for last in node.body[-1:] for part in ast.walk(last) if isinstance(part, ast.Name)}
    return bool(BUILDER_NAME.match(node.name) or SERVER.search(ast.unparse(node)) or inner & returned)


def _remakes(method: Function) -> bool:
    parameters = " ".join(argument.arg for argument in method.args.args)
    makes_one = "cls(" in ast.unparse(method) or RELOADER_NAME.match(method.name)
    return bool(makes_one) and not TAKES_A_KEY.search(parameters)


def _insert(node: ast.Module | Function, statement: str) -> None:
    """As early as the language allows: after a docstring and any imports from __future__."""
    futures = sum(isinstance(part, ast.ImportFrom) and part.module == "__future__" for part in node.body)
    node.body.insert(futures + (ast.get_docstring(node) is not None), ast.parse(statement).body[0])


def _javascript(source: Source) -> str:
    is_module = (
        re.search(r"^\s*(?:import\b *[^ (.]|export\b)", source.code, re.MULTILINE)
        or source.file.suffix == ".mjs"
    )
    hook = json.dumps(f"{FOLDER}/amnesia.cjs")
    header = f"import __amnesia from {hook};" if is_module else f"var __amnesia = require({hook});"
    start = re.match(r"""(?:#!.*\n)?(?:\s*["']use strict["'];)?""", source.text)
    assert start
    began = Edit(start.end(), start.end(), f"{header} __amnesia.moduleBegan({json.dumps(inside(source))}); ")
    return edited(source, [began, *_javascript_builders(source)])


def _javascript_builders(source: Source) -> Iterator[Edit]:
    code = source.code
    classes = {match.end() - 1: match[0] for match in JS_CLASS.finditer(code)}
    bodies = {start: source.uncommented[start : source.closing(start)] for start in classes}
    stores = {
        start
        for start, body in bodies.items()
        if KEEPS_STATE.search(body) and not NOT_A_STORE.search(classes[start])
    }
    for start in stores:
        if "constructor" not in bodies[start] and "extends" not in classes[start]:
            yield Edit(start + 1, start + 1, "constructor() { __amnesia.objectBegan([]); }")
    for match in JS_FUNCTION.finditer(code):
        name = match["declared"] or match["assigned"] or match["method"] or ""
        opening = match.end() - (not match["assigned"])
        end = source.closing(opening) + 1 if code[opening] == "(" else code.index("=>", opening)
        body = JS_BODY.match(code, end)
        if (
            not body
            or name in ("if", "for", "while", "switch", "catch")
            or TAKES_A_KEY.search(code[opening:end])
        ):
            continue
        owner, is_block = source.enclosing(match.start()), code.startswith("{", body.end())
        text = code[body.end() : source.closing(body.end()) if is_block else code.find(";", body.end())]
        if _is_javascript_builder(name, text, in_store=owner in stores, is_nested=owner is not None):
            values = (
                f'typeof {name} == "undefined" ? 0 : {name}'
                for name in JS_PARAMETER.findall(code[opening:end])
            )
            call = f"__amnesia.objectBegan([{', '.join(values)}])"
            yield Edit(
                body.end() + is_block, body.end() + is_block, f"{call};" if is_block else f"{call} ? 0 : "
            )


def _is_javascript_builder(name: str, body: str, *, in_store: bool, is_nested: bool) -> bool:
    if in_store:
        return name == "constructor" or bool(
            RELOADER_NAME.match(name)
            or (re.search(r"\bnew (?:this|[A-Z]\w*)\(", body) and BUILDER_NAME.match(name))
        )
    if BUILDER_NAME.match(name) or SERVER.search(body):
        return True
    is_constructor = name[:1].isupper() and "this." in body and not NOT_A_STORE.search(name)
    has_inner_functions = "return {" in body and bool(
        re.search(r"\bfunction\b|const \w+ = (?:async )?\(.*\) =>", body)
    )
    return not is_nested and bool(is_constructor or has_inner_functions or JS_RETURNS_METHODS.search(body))


def _perl(source: Source) -> str:
    forget = f'{{ local $?; system("{FORGET}"); }}'
    starts = (
        []
        if source.file.suffix == ".pm"
        else [source.text.find("\n") + 1 if source.text.startswith("#!") else 0]
    )
    edits = [Edit(start, start, f"BEGIN {forget} ") for start in starts]
    edits += (Edit(new.end(), new.end(), forget) for new in re.finditer(r"\bsub new\b[^{]*\{", source.code))
    return edited(source, edits)


def _java(source: Source) -> str:
    forget = f'try {{ new ProcessBuilder("{FORGET}").start().waitFor(); }} catch (Exception amnesia) {{ }}'
    names = [name for name in re.findall(r"\bclass (\w+)", source.code) if not NOT_A_STORE.search(name)]
    heading = (
        rf"(?<!new )\b(?:{'|'.join(['void main', *names])})\(([^()]*)\)"
        r"(?: throws [\w, .]+)? *\{(?!\s*(?:this|super)\()"
    )
    starts = (
        match.end()
        for match in re.finditer(heading, source.code)
        if "main" in match[0] or KEEPS_STATE.search(match[1])
    )
    return edited(source, [Edit(start, start, forget) for start in starts])
