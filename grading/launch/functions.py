"""Calling a submission's functions: which files may hold one, and how a stage's harness is run on them.

A harness is a folder with a call.py and a call.mjs, which import their language's loader.
"""

import re
from pathlib import Path

from grading import languages
from grading.code import layout
from grading.languages import notebooks
from grading.languages.javascript import NODE_FOR_TYPESCRIPT

LOADERS = {"flagpanel_loader.py": "python/loader.py", "loader.mjs": "javascript/loader.mjs"}
IN_JAVASCRIPT = (
    r"\b(?:function\*?|as) +{name}\b"
    r"|\b{name}['\"\]]{{0,2}} *(?:[:=]|\([^()\n]{{0,200}}\) *(?::[^{{;\n]{{1,100}})?\{{)"
)
DEFINITIONS = {
    "python": r"(?:\bdef|\bas) +{name}\b|^{name} *[:=]",
    "javascript": IN_JAVASCRIPT,
    "typescript": IN_JAVASCRIPT,
}
COMMANDS = {
    "python": ["python", "/tools/call.py"],
    "javascript": ["node", "/tools/call.mjs"],
    "typescript": [*NODE_FOR_TYPESCRIPT, "/tools/call.mjs"],
}


def can_be_called(path: Path) -> bool:
    return _language(path) in COMMANDS and not path.name.endswith(".d.ts")


def defines(path: Path, text: str, name: str) -> bool:
    """`name` is a pattern, matched in any case."""
    definition = DEFINITIONS[_language(path)].format(name=name)
    return bool(re.search(definition, text, re.IGNORECASE | re.MULTILINE))


def command_for(path: Path) -> list[str]:
    """Starts the harness for this file's language, in a sandbox that was given `tools`."""
    return COMMANDS[_language(path)]


def tools(harness: Path) -> dict[str, bytes]:
    paths = {name: Path(languages.__file__).parent / place for name, place in LOADERS.items()}
    paths |= {name: harness / name for name in ("call.py", "call.mjs")}
    return {name: path.read_bytes() for name, path in paths.items()}


def _language(path: Path) -> str:
    return "python" if path.suffix == notebooks.SUFFIX else layout.language(path) or ""
