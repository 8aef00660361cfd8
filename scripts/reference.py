#!/usr/bin/env python3
"""Writes docs/reference/ from the program's help, the Python package's source and the public headers."""

import argparse
import ast
import re
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from benchlib import DEFAULT_TALUS, run

ROOT = Path(__file__).resolve().parents[1]
Definition = ast.ClassDef | ast.FunctionDef


def fenced(language: str, text: str) -> str:
    return f"```{language}\n{text.strip()}\n```"


def help_sections(*words: str) -> Iterator[str]:
    text = re.sub(r" +$", "", run(DEFAULT_TALUS, *words, "--help").output, flags=re.M)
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


def described(definition: Definition) -> str:
    """Its docstring, with each parameter as an item of a list."""
    text = ast.get_docstring(definition) or ""
    return re.sub(
        r"^(\w+(?:, \w+)*)(?: : (.*))?\n    (?=\S)",
        lambda found: f"- `{found[1]}`{f' ({found[2]})' if found[2] else ''}:\n  ",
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
            if base in defined:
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
        r"^#[^\n]*\n",
        r"^namespace (talus::)?detail \{.*?^\} // namespace (talus::)?detail\n",
        r"^private:\n.*?(?=^\};)",
    ]
    for header in sorted((ROOT / "include/talus").glob("*/*.hpp")):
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
    return {name: "\n\n".join(sections) + "\n" for name, sections in parts.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if a page is out of date")
    args = parser.parse_args()
    for name, text in pages().items():
        path = ROOT / "docs/reference" / name
        if not args.check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"error: docs/reference/{name} is out of date; run scripts/reference.py")


if __name__ == "__main__":
    main()
