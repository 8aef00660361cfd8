#!/usr/bin/env python3
"""Writes docs/reference/ and the stub of Python's parameters, from the program, package and headers."""

import argparse
import ast
import functools
import json
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
Definition = ast.ClassDef | ast.FunctionDef


def output_of(*command: str | Path, folder: Path = ROOT) -> str:
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


@functools.cache
def parameter_texts() -> dict[str, str]:
    """The docstring of each class that the package makes from the library's tables of options."""
    if not (ROOT / "build/python").exists():
        sys.exit("error: the reference needs the Python package; run scripts/setup -DTALUS_PYTHON=ON")
    python = re.findall(r"^Python_EXECUTABLE:\w+=(.*)", (ROOT / "build/CMakeCache.txt").read_text(), re.M)[0]
    script = (
        "import json, talus._parameters as p\n"
        "print(json.dumps({n: c._own_doc for n, c in vars(p).items() if n.endswith('Parameters')}))"
    )
    return dict(json.loads(output_of(python, "-B", "-c", script, folder=ROOT / "build/python")))


def parameters_stub() -> str:
    """What several classes have stands once, in a base that only the stub has."""
    fields = {name: re.findall(r"^(\w+) : (.*)", text, re.M) for name, text in parameter_texts().items()}
    lines = [
        "# scripts/reference.py writes this file from the library's tables of options.",
        "from collections.abc import Sequence\nfrom dataclasses import dataclass",
        "from typing import Any, Literal\n",
        "from ._estimator import Estimator, FilePath",
    ]

    def add(name: str, base: str, own: list[tuple[str, str]], inherited: list[tuple[str, str]]) -> None:
        lines.append(f"\n@dataclass(kw_only=True)\nclass {name}({base}):")
        for field, kind in (one for one in own if one not in inherited):
            lines.append(f"    {field}: {kind} | None = None".replace("'", '"'))

    factorization, logistic, regressor, classifier = fields.values()
    supervised = [field for field in logistic if field in regressor]
    common = [field for field in supervised if field in factorization]
    add("_Common", "Estimator", common, [])
    add("_Supervised", "_Common", supervised, common)
    add("FactorizationParameters", "_Common", factorization, common)
    add("LogisticParameters", "_Supervised", logistic, supervised)
    add("RegressorParameters", "_Supervised", regressor, supervised)
    add("ClassifierParameters", "RegressorParameters", classifier, regressor)
    return "\n".join(lines) + "\n"


def fenced(language: str, text: str) -> str:
    return f"```{language}\n{text.strip()}\n```"


def help_sections(*words: str) -> Iterator[str]:
    text = re.sub(r" +$", "", output_of(ROOT / "build/bin/talus", *words, "--help"), flags=re.M)
    subcommands = re.findall(r"^  (\S+)", text.partition("\nSubcommands:")[2], re.M)
    yield f"## {' '.join(['talus', *words])}"
    yield fenced("text", re.sub(r"\n{3,}", "\n\n", text))
    for name in subcommands:
        yield from help_sections(*words, name)


def signature(function: ast.FunctionDef) -> str:
    """Without the types, which the package's stubs have."""
    for argument in function.args.args + function.args.kwonlyargs:
        argument.annotation = None
    return f"{function.name}({re.sub(r'^self(, )?', '', ast.unparse(function.args))})"


def described(definition: Definition | str) -> str:
    """A docstring, with each parameter as an item of a list."""
    text = definition if isinstance(definition, str) else ast.get_docstring(definition) or ""
    return re.sub(
        r"^(\w+(?:, \w+)*)(?: : (.*))?\n    (?=\S)",
        lambda found: f"- `{found[1]}`{f' (`{found[2]}`)' if found[2] else ''}:\n  ",
        text,
        flags=re.M,
    )


def python_sections() -> Iterator[str]:
    modules = [ast.parse(path.read_text()) for path in sorted((ROOT / "src/python/talus").glob("*.py"))]
    defined = {node.name: node for module in modules for node in module.body if isinstance(node, Definition)}
    exported = next(node.value for node in modules[0].body if isinstance(node, ast.Assign))
    wanted = [name for name in ast.literal_eval(exported) if name in defined]
    wanted.sort(key=lambda name: name in ("Error", "OptionError", "Suspended", "Note"))
    for name in wanted:  # which grows by the base classes
        definition = defined[name]
        if isinstance(definition, ast.FunctionDef):
            yield from (f"## {name}", f"`talus.{signature(definition)}`", described(definition))
            continue
        yield from (f"## {name}", described(definition))
        for base in map(ast.unparse, definition.bases):
            if base in parameter_texts():
                yield described(parameter_texts()[base])
            if (base := "Estimator" if base in parameter_texts() else base) in defined:
                yield f"It also has all that [{base}](#{base.lower()}) has."
                wanted += [] if base in wanted else [base]
        for member in definition.body:
            if isinstance(member, ast.FunctionDef) and member.name[0] != "_" and described(member):
                is_property = "property" in map(ast.unparse, member.decorator_list)
                call = member.name if is_property else signature(member)
                yield f"- `{call}`:\n{textwrap.indent(described(member), '  ')}"


def cpp_sections() -> Iterator[str]:
    """It relies on the layout that clang-format gives the headers."""
    hidden = [
        r"^(#|/\* NOLINT)[^\n]*\n",
        r"^namespace (talus::)?detail \{.*?^\} // namespace (talus::)?detail\n",
        r"^private:\n.*?(?=^\};)",
    ]
    for header in sorted((ROOT / "include/talus").glob("*/*.hpp")) + [ROOT / "include/talus/network.h"]:
        text = re.sub("|".join(hidden), "", header.read_text(), flags=re.M | re.S)
        yield f"## {header.relative_to(ROOT / 'include')}"
        yield fenced("cpp", re.sub(r"\n+(?=\n\n|\n\};)", "", text))


def pages() -> dict[str, str]:
    origin = "`scripts/reference.py` writes this page from"
    parts = {
        "options.md": [
            "# Options of the program",
            f"{origin} the `--help` of each command. A default stands in square brackets.",
            *help_sections(),
        ],
        "python.md": [
            "# Python reference",
            f"{origin} the package's docstrings. [Python](../python.md) is the introduction.",
            *python_sections(),
        ],
        "cpp.md": [
            "# C++ reference",
            f"{origin} the public headers. [C++ API](../api.md) has the overview and the rules.",
            *cpp_sections(),
        ],
    }
    texts = {f"docs/reference/{name}": "\n\n".join(sections) + "\n" for name, sections in parts.items()}
    return {**texts, "src/python/talus/_parameters.pyi": parameters_stub()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if a page is out of date")
    args = parser.parse_args()
    for name, text in pages().items():
        path = ROOT / name
        if not args.check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"error: {name} is out of date; run scripts/reference.py")


if __name__ == "__main__":
    main()
