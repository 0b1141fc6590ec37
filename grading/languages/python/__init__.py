"""Python, run by flagpanel's own interpreter without flagpanel's packages."""

import re
import sys
from pathlib import Path

from grading.languages.base import Language, Project

# An attribute that one of these lacks is a slip in their logic, such as `None.lower()`.
JSON_TYPES = ("NoneType", "bool", "int", "float", "str", "bytes", "list", "tuple", "set", "dict", "function")
LACKING = (
    r"(?:module|type object) '([\w.]+)' has no attribute '(\w+)'|'([\w.]+)' object has no attribute '(\w+)'"
)
OTHER_SIGNATURE = r"(\w+)\(\) (?:got an unexpected|takes no) keyword|invalid keyword argument for (\w+)\("
NOTEBOOK = "It was written for a notebook, which a script cannot stand in for"


class Python(Language):
    name = "python"
    suffixes = (".py",)
    manifests = ("pyproject.toml", "requirements.txt", "setup.py", "Pipfile")

    tools = {"python": "Python", "py": "Windows's Python launcher", "conda": "conda", "jupyter": "Jupyter"}
    version = tuple(sys.version_info[:3])
    version_files = {
        "pyproject.toml": r"""^(?:requires-python|python) *= *["']([^"']+)""",
        "setup.py": r"""python_requires *= *["']([^"']+)""",
        "setup.cfg": r"^python_requires *= *(.+)",
        "Pipfile": r"""^python_version *= *["']([\d.]+)""",
        ".python-version": r"^(\d+\.\d+)",
        "runtime.txt": r"^python-(\d+\.\d+)",
        ".tool-versions": r"^python (\d+\.\d+)",
        "Dockerfile": r"^FROM \S*python:(\d+\.\d+)",
    }
    additions = {
        "3.12": r"itertools\.batched|from itertools import [\w, ]*batched|math\.sumprod|binomialvariate"
        r"|^type \w+(?=.*=)|^ *(?:def|class) \w+\[\w*|from typing import [\w, ]*override",
        "3.13": r"copy\.replace|warnings\.deprecated|dbm\.sqlite3|math\.fma|\.full_match(?=\()"
        r"|glob\.translate|from typing import [\w, ]*(?:ReadOnly|TypeIs)",
        "3.14": r"uuid\.uuid[678]|annotationlib|compression\.zstd|operator\.is_(?:not_)?none"
        r"""|(?<=r["'])[^"'\n]{0,80}\\z""",
    }

    grammar = "tree_sitter_python"
    syntax_error = r"\b(?:Syntax|Indentation|Tab)Error\b"
    undefined_name = r"NameError: name '(\w+)' is not defined"
    obstacles = {
        r"name '(?:get_ipython|display)' is not|No module named '(?:IPython|google\.colab)": NOTEBOOK,
        r"(?m)^ *[!%]{1,2}\w.*\n *\^+\nSyntaxError": NOTEBOOK,
        r"EOFError: EOF when reading a line": "It asks for input, and nobody is there to type it",
        r"name '(raw_input|xrange|unicode|basestring|long)' is not|parentheses in call to '(print)'": (
            "It was written for Python 2, and the sandbox has {runtime}"
        ),
        r"No module named '?([\w.]*\w)": "The module `{0}` is not installed",
        r"no attribute '(assert\w*(?:Equals|Regexp\w*|_)|is_integer)'": "{runtime} has no `{0}`",
        r"(fixture '\w+' not found|async def functions are not natively supported)": (
            "A pytest plugin seems to be missing"
        ),
    }

    def executable(self) -> Path:
        return Path(sys.executable).resolve()

    def rejects(self, text: str, error: str) -> bool:
        # The grammar is lax about indentation.
        return bool(re.search(r"IndentationError|TabError", error)) or super().rejects(text, error)

    def obstacle(self, error: str, project: Project) -> str | None:
        """Also a name that is missing from something not theirs, since another version may have it."""
        if reason := super().obstacle(error, project):
            return reason
        theirs = {name for path in project.written_in(self) for name in (path.stem, path.parent.name)}
        theirs |= {*JSON_TYPES, *re.findall(r"\b(?:def|class) (\w+)", project.code(self))}
        imports = re.findall(r"cannot import name '(\w+)' from '([\w.]+)'", error)
        lacking = [tuple(filter(None, groups)) for groups in re.findall(LACKING, error)]
        for owner, name in [*lacking, *(pair[::-1] for pair in imports)]:
            if owner.rpartition(".")[2] not in theirs:
                return f"It uses `{owner}.{name}`, which is not there under {self.runtime}"
        for name in map("".join, re.findall(OTHER_SIGNATURE, error)):
            if name not in theirs:
                return f"It calls `{name}` in a way that is not known under {self.runtime}"
        return None
