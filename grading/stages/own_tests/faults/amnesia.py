"""Makes each new object or process start without the files that earlier ones wrote.

Their code is made to call tools/forget.py wherever a module, a store or an app is made. Reads and writes stay
as they are, so a test that never makes a second one stays green.
"""

import json
import re
from collections.abc import Callable, Iterator

from grading.code.source import Edit, Node, Source
from grading.languages.javascript import TypeScript
from grading.languages.python import SITE_PACKAGES
from grading.sandbox.contents import BIN
from grading.stages.own_tests import tools
from grading.stages.own_tests.faults import Mutation, sandbox_path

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
THEIR_TYPE = re.compile(r"\b(?!\w*(?:Map|Error)\b|Result|Option|Box|Vec|String|File|Path)[A-Z]|\*\w+\b(?!\.)")
TOOL_SETTINGS = re.compile(r"(?:vite|vitest|jest|babel|tsup|rollup|webpack)\.(?:config|workspace)\..*")
NOT_AN_APP = ("Promise", "Error", "Map", "Response")


def mutations(sources: list[Source]) -> Iterator[Mutation]:
    hooks: dict[str | None, Callable[[Node], Iterator[Edit]]] = {
        "python": _python,
        "javascript": _javascript,
        "perl": _perl,
        "java": _java,
        "go": _go,
        "rust": _rust,
    }
    files = {
        sandbox_path(source): _unchecked(source, source.edited(hooks[source.language](source.root))).encode()
        for source in sources
        if source.language in hooks
        and source.text
        and source.root
        and not TOOL_SETTINGS.fullmatch(source.file.name)
    }
    if files:
        files[FORGET] = f"#!{BIN}/python -IS\n".encode() + tools.read("forget.py")
        files[f"{SITE_PACKAGES}/flagpanel_amnesia.py"] = tools.read("amnesia.py")
        files[f"{FOLDER}/amnesia.cjs"] = tools.read("amnesia.cjs")
        yield Mutation(files, mark=f"{FOLDER}/forgotten", disarmed={FORGET: b"#!/bin/sh\n"})


def _unchecked(source: Source, text: str) -> str:
    """The hooks have no types, which would stop a TypeScript build."""
    is_typescript = source.file.suffix in (*TypeScript.suffixes, ".tsx")
    return re.sub(r"\A(#!.*\n)?", r"\1// @ts-nocheck\n", text) if is_typescript else text


def _python(module: Node) -> Iterator[Edit]:
    definitions = module.find("function", "class")
    stores = [
        node for node in definitions if node.role == "class" and not node.owner and _is_python_store(node)
    ]
    arguments = "[value for name, value in locals().items() if name != 'self']"
    for function in (node for node in definitions if node.type == "function_definition"):
        is_builder = _remakes(function) if function.owner in stores else _is_python_builder(function)
        if is_builder and not _takes_a_key(function) and (body := function.field("body")):
            yield from _at_start(body, f"{PYTHON_HOOK}.object_began({arguments})")
    began = list(
        _at_start(module, f"{PYTHON_HOOK}.module_began(__import__('sys')._getframe().f_code.co_filename)")
    )
    for store in stores:
        decorated = store.with_decorators.preceded_by([f"@{PYTHON_HOOK}.store_class"])
        if began and began[0].start == decorated.start:  # the module's hook must stay above the decorator
            decorated = decorated._replace(text=began.pop().text + decorated.text)
        yield decorated
    yield from began


def _at_start(block: Node, statement: str) -> Iterator[Edit]:
    """As early as Python allows: after a docstring and any imports from __future__."""
    later = (
        node for node in block.statements if node.code.strip() and node.type != "future_import_statement"
    )
    if first := next(later, None):
        yield first.preceded_by([statement])


def _is_python_store(store: Node) -> bool:
    methods = [function.name for function in store.find("function") if function.owner == store]
    acts = any(name == "__call__" or not name.startswith("_") for name in methods)
    return (acts or "Server" in _heading(store)) and _is_store(store)


def _is_python_builder(function: Node) -> bool:
    if function.owner or not (body := function.field("body")):
        return False
    inner = {node.name for node in body.find("function", "class") if node.owner == function}
    returned = {
        node.text for last in body.statements[-1:] for node in last.walk() if node.type == "identifier"
    }
    return bool(BUILDER_NAME.match(function.name) or SERVER.search(function.code) or inner & returned)


def _remakes(method: Node) -> bool:
    return bool(RELOADER_NAME.match(method.name)) or any(call.name == "cls" for call in method.find("call"))


def _javascript(program: Node) -> Iterator[Edit]:
    source, hook = program.source, json.dumps(f"{FOLDER}/amnesia.cjs")
    is_module = source.file.suffix == ".mjs" or any(node.role == "import" for node in program.children)
    header = f"import __amnesia from {hook}" if is_module else f"var __amnesia = require({hook})"
    if first := next((node for node in program.children if node.text.strip("'\";") != "use strict"), None):
        yield first.preceded_by([header, f"__amnesia.moduleBegan({json.dumps(sandbox_path(source))})"])
    stores = [node for node in program.find("class") if _is_store(node)]
    for store in stores:
        has_constructor = any(method.name == "constructor" for method in store.find("function"))
        if not has_constructor and "extends" not in _heading(store) and (body := store.field("body")):
            yield Edit(body.start + 1, body.start + 1, "constructor() { __amnesia.objectBegan([]); }")
    for function in program.find("function"):
        body = function.field("body")
        if body and not _takes_a_key(function) and _is_javascript_builder(function, body, stores):
            values = ", ".join(f'typeof {name} == "undefined" ? 0 : {name}' for name in function.parameters)
            start = body.start + (body.role == "block")
            yield Edit(
                start, start, f"__amnesia.objectBegan([{values}]){';' if start > body.start else ' ? 0 : '}"
            )


def _is_javascript_builder(function: Node, body: Node, stores: list[Node]) -> bool:
    name = function.name
    if function.owner in stores:
        makes_one = BUILDER_NAME.match(name) and any(node.type == "new_expression" for node in body.walk())
        return name == "constructor" or bool(RELOADER_NAME.match(name) or makes_one)
    if not name and function.type == "arrow_function":
        return False
    if BUILDER_NAME.match(name) or SERVER.search(body.code):
        return True
    if function.owner or (function.parent and function.parent.type in ("pair", "object", "arguments")):
        return False
    is_constructor = name[:1].isupper() and "this." in body.code and not NOT_A_STORE.search(name)
    returned = filter(None, (node.value for node in body.find("return")))
    return is_constructor or any(_has_methods(value, body) for value in returned)


def _has_methods(value: Node, body: Node) -> bool:
    """Whether what a function returns could be a store or an app."""
    if value.type == "new_expression":
        return not value.name.startswith(NOT_AN_APP)
    return value.role == "function" or (
        value.type == "object" and bool(value.find("call") or body.find("function"))
    )


def _perl(file: Node) -> Iterator[Edit]:
    forget, text = f'{{ local $?; system("{FORGET}"); }}', file.source.text
    if file.source.file.suffix != ".pm":
        start = text.find("\n") + 1 if text.startswith("#!") else 0
        yield Edit(start, start, f"BEGIN {forget} ")
    for function in file.find("function"):
        if function.name == "new" and (body := function.field("body")):
            yield Edit(body.start + 1, body.start + 1, forget)


def _java(program: Node) -> Iterator[Edit]:
    forget = f'try {{ new ProcessBuilder("{FORGET}").start().waitFor(); }} catch (Exception amnesia) {{ }}'
    for function in program.find("function"):
        makes_a_store = (
            function.type == "constructor_declaration"
            and not NOT_A_STORE.search(function.name)
            and KEEPS_STATE.search(_heading(function).partition("(")[2])
            and not any(node.type == "explicit_constructor_invocation" for node in function.walk())
        )
        if (function.name == "main" or makes_a_store) and (body := function.field("body")):
            yield Edit(body.start + 1, body.start + 1, forget)


def _go(file: Node) -> Iterator[Edit]:
    functions = (node for node in file.children if node.type == "function_declaration")
    bodies = [body for node in functions if _opens_a_store(node) and (body := node.field("body"))]
    if bodies:
        package = file.children[0]
        yield Edit(package.end, package.end, '; import amnesia "os/exec"')
        yield from (
            Edit(body.start + 1, body.start + 1, f'amnesia.Command("{FORGET}").Run();') for body in bodies
        )


def _rust(file: Node) -> Iterator[Edit]:
    tests_begin = len(file.source.text.partition("#[cfg(test)]")[0])
    for function in file.find("function"):
        is_plain = function.start < tests_begin and not re.search(r"\bconst fn|\bself\b", _heading(function))
        if is_plain and _opens_a_store(function) and (body := function.field("body")):
            yield Edit(
                body.start + 1, body.start + 1, f'let _ = std::process::Command::new("{FORGET}").status();'
            )


def _opens_a_store(function: Node) -> bool:
    """Whether it is `main`, or makes an object of one of their types from a place on disk."""
    made = function.field("result", "return_type")
    is_object = made and THEIR_TYPE.search(made.code)
    is_named = BUILDER_NAME.match(function.name) or function.name.startswith(("from_", "with_"))
    from_disk = re.search(r"(?i)path|file|\bdir|\bfs::|sql", function.uncommented)
    return function.name == "main" or bool(
        is_object and is_named and from_disk and not _takes_a_key(function)
    )


def _is_store(definition: Node) -> bool:
    return bool(KEEPS_STATE.search(definition.uncommented)) and not NOT_A_STORE.search(_heading(definition))


def _takes_a_key(function: Node) -> bool:
    return any(map(TAKES_A_KEY.fullmatch, function.parameters))


def _heading(definition: Node) -> str:
    """A class's or a function's code up to its body."""
    body = definition.field("body")
    return definition.source.code[definition.start : body.start if body else definition.end]
