"""A program that is like no sample, and ways to disguise a copy."""

import ast
import builtins
import keyword
import re
from random import Random

from grading.code import layout
from grading.languages import language_of

LEDGER = """
import json
from collections import defaultdict


def load(path):
    with open(path) as file:
        rows = [json.loads(line) for line in file if line.strip()]
    return sorted(rows, key=lambda row: (row["day"], -row["cents"]))


def balances(rows, opening=0):
    totals = defaultdict(lambda: opening)
    for row in rows:
        totals[row["from"]] -= row["cents"] + fee(row["cents"], row.get("rate", 3))
        totals[row["to"]] += row["cents"]
        if totals[row["from"]] < -limit_of(row["from"], rows):
            raise ValueError(row["from"], totals[row["from"]] // 100)
    return {name: cents for name, cents in totals.items() if cents != opening}


def fee(cents, rate):
    return max(25, min(cents * rate // 1000, 500)) if cents > 0 else 0


def limit_of(name, rows):
    return sum(row["cents"] for row in rows if row["to"] == name) // 2 + 100
"""


def renamed(file):
    """Every identifier, whether or not the program would still run."""
    text, names = file.read_text(), {}
    pending, edits = [language_of(file).parse(text).root_node], []
    while pending:
        node = pending.pop()
        pending += node.children
        if "identifier" in node.type and not node.children:
            edits.append((node.start_byte, node.end_byte, node.text))
    data = text.encode()
    for start, end, name in sorted(edits, reverse=True):
        if not (keyword.iskeyword(name.decode()) or hasattr(builtins, name.decode())):
            data = data[:start] + names.setdefault(name, b"name%d" % len(names)) + data[end:]
    return data.decode()


def disguise(folder, seed=0):
    random = Random(seed)
    for file in layout.files(folder):
        if file.suffix == ".py":
            tree = ast.parse(renamed(file))
            for node in ast.walk(tree):
                if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                    random.shuffle(node.body)
                if isinstance(node, ast.FunctionDef):
                    node.body.insert(0, ast.Expr(ast.Constant("My own words.")))
                    node.returns = ast.Name("object")
                    for argument in node.args.args:
                        argument.annotation = ast.Name("dict")
            text = f"# Mine\n{ast.unparse(tree)}\n".replace("    ", "\t")
        elif file.suffix in (".js", ".mjs"):
            parts = [node.text.decode() for node in language_of(file).parse(renamed(file)).root_node.children]
            text = "\n/* Mine */\n".join(random.sample(parts, len(parts)))
            text = re.sub(r"\((\w+)\) =>", r"\1 =>", text).replace("const ", "let ").replace(", ", ",\n")
        else:
            paragraphs = file.read_text().split("\n\n")
            text = "\n\n".join(
                " ".join(each.split()).upper() for each in random.sample(paragraphs, len(paragraphs))
            )
        file.unlink()
        file.with_stem(f"{file.stem}_2").write_text(text, newline="\r\n")
    return folder
