"""Languages of which little needs saying: they run through a command, if the worker has their tools."""

from grading.languages.base import Language, Project


class Notebook(Language):
    name = "notebook"
    suffixes = (".ipynb",)
    is_source = False

    def unsupported(self, project: Project) -> str | None:
        name = project.relative(project.written_in(self)[0])
        return f"`{name}` is a notebook, which cannot be run until it is exported as a script"


class Rust(Language):
    name, suffixes = "rust", (".rs",)
    tools = {"cargo": "Rust", "rustc": "Rust"}
    compiler = r"rustc .+"


class C(Language):
    name, suffixes = "c", (".c", ".cc", ".cpp", ".h")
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
    tools = {"perl": "Perl"}
    obstacles = {
        r"Can't locate ([\w/]+\.pm)": "The Perl module `{0}` is not installed",
        r"Perl v([\d.]+) required": "It needs Perl {0}, and the sandbox has an older one",
    }


class Ruby(Language):
    name, suffixes = "ruby", (".rb",)
    tools = {"ruby": "Ruby", "bundle": "Bundler"}
    obstacles = {r"cannot load such file -- (\S+)": "The gem `{0}` is not installed"}


class Php(Language):
    name, suffixes = "php", (".php",)
    tools = {"php": "PHP", "composer": "Composer"}


class Tcl(Language):
    name, suffixes = "tcl", (".tcl",)
    tools = {"tclsh": "Tcl"}


class Shell(Language):
    name, suffixes = "shell", (".sh", ".bash", ".bats")
    tools = {"bash": "Bash"}
