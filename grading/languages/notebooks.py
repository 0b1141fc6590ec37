"""A Jupyter notebook's code, as the Python script that running all of its cells amounts to."""

import json
import re

SUFFIX = ".ipynb"
MAGIC = re.compile(r"(?m)^([ \t]*)((?:\w+ *= *)?[!%][a-z].*|\?*[\w.]+\?+)$")
TIMED = re.compile(r"(?m)^([ \t]*)%time +")
# These run their cell as Python. Any other, such as %%bash, holds something else.
PYTHON_CELLS = ("time", "timeit", "capture", "prun")


def script(text: str) -> str:
    """Empty if the text is no notebook."""
    try:
        cells = ["".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
    return "\n\n".join(["display = print", *map(_code, cells)]) + "\n" if cells else ""


def packages_named(script: str) -> set[str]:
    """Those that its `%pip install` lines ask for."""
    lines = re.findall(r"# [!%]pip3? install (.*)", script)
    return {
        name.lower() for line in lines for name in re.findall(r"(?<!\S)([A-Za-z][\w-]*)(?=[\s=<>~[]|$)", line)
    }


def _code(cell: str) -> str:
    if magic := re.match(r"\s*%%(\w+)(.*)\n?", cell):
        cell = cell[magic.end() :]
        if magic[1] == "writefile" and magic[2].strip():
            return f"with open({magic[2].split()[-1]!r}, 'w') as _file:\n    _file.write({cell!r})"
        if magic[1] not in PYTHON_CELLS:
            return ""
    return MAGIC.sub(r"\1pass  # \2", TIMED.sub(r"\1", cell))
