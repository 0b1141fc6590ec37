"""Languages of which little needs saying: they run through a command, if the worker has their tools."""

import re
from collections.abc import Iterator
from pathlib import Path

from grading.languages.base import Language
from grading.languages.project import Project
from grading.languages.python import Python
from grading.sandbox.contents import Contents


class Notebook(Language):
    """Python puts its code beside it in the sandbox, as a script."""

    name = "notebook"
    suffixes = (".ipynb",)
    is_source = False
    reads_input, serves = Python.reads_input, Python.serves

    def run_file(self, project: Project, path: Path) -> Iterator[str]:
        if project.read(path):
            yield f"python {project.argument(path)}.py"

    def obstacle(self, error: str, project: Project) -> str | None:
        return Python().obstacle(error, project)


class C(Language):
    name, suffixes = "c", (".c", ".cc", ".cpp", ".h")
    grammar = "tree_sitter_c"
    nodes = {
        "comment": "comment",
        "string": "string_literal char_literal",
        "block": "compound_statement",
        "if": "if_statement",
        "else": "else_clause",
    }
    tools = {"cc": "A C compiler", "gcc": "GCC", "g++": "GCC's C++ compiler", "clang": "Clang"}
    obstacles = {r"fatal error: (\S+): No such file": "The header `{0}` is not installed"}
    compiler = r"(?:g?cc|[gc]\+\+|clang(?:\+\+)?) .+"


class Kotlin(Language):
    name, suffixes = "kotlin", (".kt",)
    tools = {"kotlinc": "Kotlin", "kotlin": "Kotlin"}
    compiler = r"kotlinc .+"


class CSharp(Language):
    name, suffixes = "csharp", (".cs",)
    tools = {"dotnet": ".NET"}


class Perl(Language):
    name, suffixes = "perl", (".pl", ".pm", ".t", ".psgi")
    grammar = "tree_sitter_perl"
    nodes = {
        "comment": "comment pod",
        "string": "string_literal interpolated_string_literal heredoc_content match_regexp",
        "function": "subroutine_declaration_statement",
        "block": "block source_file",
        "if": "conditional_statement elsif postfix_conditional_expression",
        "else": "else",
    }
    tools = {"perl": "Perl"}
    obstacles = {
        r"Can't locate ([\w/]+\.pm)": "The Perl module `{0}` is not installed",
        r"Perl v([\d.]+) required": "It needs Perl {0}, and the sandbox has an older one",
    }
    interpreter, commands = "perl", r"perl \S*[\w./-]"
    serves = r"\b(?:run|serve)\(|IO::Socket|HTTP::Daemon"

    def provide(self, contents: Contents, project: Project) -> None:
        contents.mount_in_place(Path("/etc/perl"))

    def test_commands(self, project: Project, files: list[Path]) -> Iterator[str]:
        yield f"prove -l {' '.join(map(project.argument, files))}"

    def with_results(self, command: str, project: Project) -> str:
        return re.sub(r"(?<![\w.-])prove(?=\s|$)", "prove -v", command)  # which prints TAP


class Ruby(Language):
    name, suffixes = "ruby", (".rb",)
    grammar = "tree_sitter_ruby"
    nodes = {
        "comment": "comment",
        "string": "string heredoc_body regex",
        "function": "method",
    }
    tools = {"ruby": "Ruby", "bundle": "Bundler"}
    obstacles = {r"cannot load such file -- (\S+)": "The gem `{0}` is not installed"}
    interpreter, test_runner, commands = "ruby", "ruby -Ilib -I.", r"ruby \S*[\w./-]"
    serves = r"\b(?:run|serve)\(|TCPServer|WEBrick|sinatra"


class Php(Language):
    name, suffixes = "php", (".php",)
    grammar = "tree_sitter_php:language_php"
    nodes = {
        "comment": "comment",
        "string": "string encapsed_string heredoc",
        "function": "function_definition method_declaration",
        "block": "compound_statement program",
        "if": "if_statement",
        "else": "else_clause",
    }
    tools = {"php": "PHP", "composer": "Composer"}
    interpreter, test_runner, commands = "php", "php", r"php \S*[\w./-]"


class Tcl(Language):
    name, suffixes = "tcl", (".tcl",)
    tools = {"tclsh": "Tcl"}
    test_runner = "tclsh"


class Shell(Language):
    name, suffixes = "shell", (".sh", ".bash", ".bats")
    grammar = "tree_sitter_bash"
    nodes = {
        "comment": "comment",
        "string": "raw_string heredoc_body",
        "function": "function_definition",
    }
    tools = {"bash": "Bash"}
    test_runner, commands = "bash", r"(?:ba)?sh \S*[\w./-]"
