"""Python, in an environment that has none of flagpanel's packages."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from shlex import quote

from grading.languages import notebooks
from grading.languages.base import INSTALLED, SKIP_INSTALL, Language, Standing
from grading.languages.installation import Installation
from grading.languages.project import Project
from grading.languages.python import library, packages
from grading.runtimes.versions import dotted
from grading.sandbox.contents import BIN, Contents

# A virtual environment, so that sys.executable finds the dependencies whatever a test does to its variables.
VENV = BIN.removesuffix("/bin")
SITE_PACKAGES = f"{VENV}/lib/python3/site-packages"  # `provide` links the version's own name to it
RUNNER = f"""#!/bin/sh
[ "$1" = venv ] && exec python -m venv .venv
[ "$1" = pip ] && set -- install
{SKIP_INSTALL}[ "$1" = run ] && shift
while [ "${{1#-}}" != "$1" ]; do
  case "$1" in -m) set -- python "$@";; --with|--extra|--group) shift 2;; *) shift;; esac
done
case "$1" in *.py) set -- python "$@";; esac
exec "$@"
"""
# Stands in for `python -m venv`, since a new environment would hold none of the dependencies.
MAKE_VENV = f"""import os, sys
if __name__ == "__main__" and not os.path.lexists(folder := sys.argv[-1].rstrip("/")):
    os.symlink({VENV!r}, folder)
"""
# Runs as Python starts. Only a test run pays for importing unittest, and not the servers that it starts.
WATCH_UNITTEST = (
    "import os, sys; 'FLAGPANEL_RESULTS' in os.environ "
    "and 'test' in str(sys.orig_argv).lower().replace('pytest', '') "
    "and __import__('flagpanel_reporter').watch_unittest()\n"
)
PACKAGE_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
MOST_PACKAGES = 20

FRAMEWORK = r"\b(Flask|FastAPI|Starlette|Quart)\("
APP = rf"(?m)^(\w+)(?: ?: ?\w+)? ?= ?(?:\w+\.)?{FRAMEWORK}"
MADE_APP = r"(?m)^(app|application|api)(?: ?: ?\w+)? ?= ?[\w.]+\("
FACTORY = r"(?m)^def ((?:create|make|build|get)(?:_ap\w+)?|app_factory)\("

REPORTER = Path(__file__).with_name("reporter.py")

MAGIC = r"(?m)^[ \t]*(?:\w+ *= *)?(?:!|%%?)[a-z]{2}"
NOTEBOOK = "It was written for a notebook, which a script cannot stand in for"


class Python(Language):
    name = "python"
    suffixes = (".py",)
    manifests = ("pyproject.toml", "requirements.txt", "setup.py", "Pipfile")

    tools = {"python": "Python", "py": "Windows's Python launcher", "conda": "conda", "jupyter": "Jupyter"}
    toolchain = "python"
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
        r"|^type \w+(?= *[=\[])|^ *(?:def|class) \w+\[\w*|from typing import [\w, ]*override",
        "3.13": r"copy\.replace|warnings\.deprecated|dbm\.sqlite3|math\.fma|\.full_match(?=\()"
        r"|glob\.translate|from typing import [\w, ]*(?:ReadOnly|TypeIs)",
        "3.14": r"uuid\.uuid[678]|annotationlib|compression\.zstd|operator\.is_(?:not_)?none"
        r"""|(?<=r["'])[^"'\n]{0,80}\\z""",
    }

    grammar = "tree_sitter_python"
    nodes = {
        "comment": "comment",
        "string": "string",
        "function": "function_definition lambda",
        "class": "class_definition",
        "call": "call",
        "member": "attribute",
        "binding": "assignment keyword_argument",
        "block": "block module",
        "if": "if_statement elif_clause",
        "else": "else_clause",
        "return": "return_statement yield",
        "assert": "assert_statement",
        "import": "import_statement import_from_statement future_import_statement",
    }
    syntax_error = r"\b(?:Syntax|Indentation|Tab)Error\b"
    undefined_name = r"NameError: name '(\w+)' is not defined"
    obstacles = {
        r"name '(?:get_ipython|display)' is not|No module named '(?:IPython|google\.colab)": NOTEBOOK,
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

    interpreter = "python"
    commands = (
        r"python[\d.]*(?: -\w)* (?:-m [\w.]+|\S+\.py)|flask (?:\S+ ){0,4}(?:run|init\S*)|fastapi (?:run|dev)"
        r"|(?:uvicorn|gunicorn|hypercorn|waitress-serve|daphne) \S+"
    )
    notation = {r"(?:\./)?\.?venv/bin/(?!activate)": "", r"(?<![\w./-])(?:py|python3\.\d+)(?= )": "python"}
    imports = r"^[ \t]*(from|import) [\w., ]{{0,200}}\b{stem}\b"
    reads_input = r"stdin|\binput\(|fileinput|\bopen\(0"
    serves = r"serve_forever|(?:\.listen|\brun(?:_app|_simple)?|\bserve)\("
    serves += r"|start_server|make_server|HTTPServer|TCPServer"

    test_files = r"(?:.*/)?(?:tests?/.*|test_[^/]*\.py|[^/]*_test\.py|tests?\.py)"
    runner_files = (
        r"conftest\.py|\.?pytest\.(?:ini|toml)|tox\.ini|noxfile\.py|[^/]*\.dist-info/.*"
        r"|(?:_?pytest|pluggy|unittest|(?:site|user)customize|flagpanel_reporter)(?:\.py|/.*)"
    )
    runner_code = (
        r"(?m)^def (?:load_tests|pytest_\w+)\(|^sys\.exit\(0?\)|\bos\._exit\(|\bTestCase\.\w+ *=(?!=)"
    )
    runner_settings = {
        "pyproject.toml": ("tool.pytest", "project.entry-points.pytest11", "tool.poetry.plugins.pytest11"),
        "setup.cfg": (r"(?m)^\[tool:pytest\](?:\n(?!\[).*)*",),
    }

    def provide(self, contents: Contents, project: Project) -> None:
        runtime = self.mount(contents, project)
        assert runtime  # the host has flagpanel's own
        python, series = Path(runtime.executable), dotted(runtime.version[:2])
        contents.links[f"{VENV}/lib/python{series}"] = "python3"
        contents.environment["PYTHONDONTWRITEBYTECODE"] = "1"
        contents.add_text(
            f"{VENV}/pyvenv.cfg", f"home = {python.parent}\ninclude-system-site-packages = false\n"
        )
        contents.links |= {f"{BIN}/python{suffix}": str(python) for suffix in ("", "3", series)}
        contents.add_text(f"{SITE_PACKAGES}/pip.py", f"import sys\nprint({INSTALLED!r}, file=sys.stderr)\n")
        contents.add_text(f"{VENV}/first/venv.py", MAKE_VENV)
        contents.add_text(f"{SITE_PACKAGES}/first.pth", f"import sys; sys.path.insert(0, '{VENV}/first')")
        contents.add_text(f"{BIN}/activate", f"export VIRTUAL_ENV={VENV}\ndeactivate() {{ :; }}\n")
        for name in ("pip", "pip3", "uv", "poetry", "pipenv"):
            contents.add_text(f"{BIN}/{name}", RUNNER)

    def install(self, installation: Installation, contents: Contents, test_command: str) -> None:
        project, root = installation.project, installation.root
        layers = packages.install(installation, self.label(project))
        if test_command and (project.written_in(self) or "pytest" in test_command):
            contents.add_file(f"{SITE_PACKAGES}/flagpanel_reporter.py", REPORTER.read_bytes())
            contents.add_text(f"{SITE_PACKAGES}/flagpanel_reporter.pth", WATCH_UNITTEST)
            contents.environment["PYTEST_PLUGINS"] = "flagpanel_reporter"
            contents.environment["PYTEST_ADDOPTS"] = "-p no:cacheprovider --tb=short"
            has_pytest = any(version.startswith("pytest==") for layer in layers for version in layer.versions)
            if self._may_use_pytest(project, test_command) and not has_pytest:
                layers.append(packages.install_pytest(installation, self.label(project)))
        for notebook in (path for path in project.files if path.suffix == notebooks.SUFFIX):
            contents.add_text(f"{installation.place(notebook)}.py", project.read(notebook))
        places = [place for layer in layers for place in layer.folders]
        for layer in layers:
            packages.add(layer, contents)
        for name in re.findall(r"(?<![\w.$])(\.?venv|env)/bin/", installation.scripts()):
            if not (project.root / name).exists():  # left out of the upload, as is usual
                contents.links[f"{root}/{name}"] = VENV
        # As site folders, so that the .pth files in them count.
        import_path = [f"import site; site.addsitedir({place!r})" for place in places]
        own = [path.parent for path in project.files if path.name in PACKAGE_FILES]
        for folder in list(dict.fromkeys(own))[MOST_PACKAGES::-1]:
            from grading.languages.python import manifests

            # What `pip install -e` would have given, for each member of a workspace too.
            import_path[:0] = map(installation.place, manifests.import_roots(folder))
            for path, text in manifests.installed(folder / "pyproject.toml", SITE_PACKAGES).items():
                contents.add_text(path, text)
        contents.add_text(f"{SITE_PACKAGES}/submission.pth", "\n".join(import_path))

    def _may_use_pytest(self, project: Project, command: str) -> bool:
        has_tests = set(project.written_in(self)) - set(project.sources) or "def test" in project.code(self)
        return "pytest" in command or (
            bool(has_tests) and not re.search(r"unittest|^\S*python\S* \S+\.py", command)
        )

    def run_file(self, project: Project, path: Path) -> Iterator[str]:
        is_module = (
            _in_package(path) or path.stem == "__main__" or re.search(r"(?m)^from \.", project.read(path))
        )
        if is_module and path.parent != project.root and path.is_relative_to(project.root):
            search, module = _module(project, path)
            yield f"{search}python -m {module.removesuffix('.__main__')}"
        if path.stem != "__init__":
            yield from super().run_file(project, path)

    def signs_of_a_program(self, project: Project, path: Path) -> int:
        text = project.read(path)
        return ("__main__" in text or path.stem == "__main__") + bool(re.search(MADE_APP, text))

    def framework_commands(self, project: Project, path: Path) -> Iterator[str]:
        if path == project.root / "manage.py":
            yield "python manage.py runserver --noreload $PORT"
        text = project.read(path)
        app = re.search(APP, text) or re.search(MADE_APP, text)
        target = app or (re.search(FRAMEWORK, text) and re.search(FACTORY, text))
        if not (target and (framework := re.search(FRAMEWORK, project.code(self)))):
            return
        search, module = _module(project, path)
        if path.parent != project.root and not search and not _in_package(path):
            search = f"PYTHONPATH={project.argument(path.parent)} "
        if framework[1] == "Flask":
            yield f"{search}python -m flask --app {module}:{target[1]} run --port $PORT"
        else:
            yield f"{search}python -m uvicorn {'' if app else '--factory '}{module}:{target[1]} --port $PORT"

    def start_commands(self, project: Project) -> Iterator[tuple[Standing, str, str]]:
        if script := re.search(r'(?m)^\[.+\.scripts\]\s+"?(\w[\w-]*)', project.read("pyproject.toml")):
            yield Standing.GUESS, "pyproject.toml", script[1]

    def test_commands(self, project: Project, files: list[Path]) -> Iterator[str]:
        text, names = "\n".join(map(project.read, files)), list(map(project.argument, files))
        if project.read("manage.py") and "pytest" not in text:
            yield "python manage.py test"
        has_conftest = any(path.name == "conftest.py" for path in project.files)
        if "TestCase" in text and not (has_conftest or re.search(r"(?m)pytest|^(?:async )?def test", text)):
            yield f"python -m unittest {' '.join(names)}"
        elif "def test" in text:
            yield f"python -m pytest {' '.join(names)}"
        if "def test" not in text or all("__main__" in project.read(path) for path in files):
            yield " && ".join(f"python {name}" for name in names)

    def test_variables(self, project: Project, files: list[Path], root: str) -> dict[str, str]:
        plain = (project.relative(path.parent) for path in files if not _in_package(path))
        folders = (str(PurePosixPath(root, folder)) for folder in (".", "src", *plain))
        return {"PYTHONPATH": ":".join(dict.fromkeys(folders))}

    def rejects(self, text: str, error: str) -> bool:
        # The grammar is lax about indentation.
        return bool(re.search(r"IndentationError|TabError", error)) or super().rejects(text, error)

    def obstacle(self, error: str, project: Project) -> str | None:
        """Also a name that is missing from something not theirs, since another version may have it."""
        if reason := super().obstacle(error, project):
            return reason
        if "SyntaxError" in error and re.search(MAGIC, project.code(self)):
            return NOTEBOOK
        theirs = {name for path in project.written_in(self) for name in (path.stem, path.parent.name)}
        theirs.update(re.findall(r"\b(?:def|class) (\w+)", project.code(self)))
        return library.lacking(error, theirs, self.label(project))


def _in_package(path: Path) -> bool:
    return path.with_name("__init__.py").exists()


def _module(project: Project, path: Path) -> tuple[str, str]:
    """The setting that lets Python find a file as a module, and the module's name."""
    top = path
    while top.parent != project.root and _in_package(top):
        top = top.parent
    source = project.root / "src"
    base = top.parent if top != path else source if path.is_relative_to(source) else project.root
    name = ".".join(part for part in path.relative_to(base).with_suffix("").parts if part != "__init__")
    return "" if base == project.root else f"PYTHONPATH={project.argument(base)} ", quote(name)
