"""What headers declare in the namespace weir, outside weir::detail, read from clang's syntax tree.

usage: declarations.py HEADER INCLUDE_FOLDER...
Prints the kind and name of each, as tests/release-1.0/names keeps them.
"""

import re
import subprocess
import sys
from dataclasses import dataclass, field

KINDS = {
    "CXXRecordDecl": "class",
    "ClassTemplateDecl": "class-template",
    "ConceptDecl": "concept",
    "EnumDecl": "enum",
    "FunctionDecl": "function",
    "FunctionTemplateDecl": "function-template",
    "TypeAliasDecl": "alias",
    "TypeAliasTemplateDecl": "alias",
    "UsingDecl": "alias",
    "VarDecl": "variable",
}
# A class that is declared and not defined.
INCOMPLETE = "incomplete"
OVERLOADED = "overloads"
MEMBERS = {"CXXMethodDecl", "EnumConstantDecl", "FieldDecl", "FunctionTemplateDecl", "TypeAliasDecl", "VarDecl"}


@dataclass
class Declaration:
    kind: str
    # The public members of a class, without those that it inherits, or the values of an enum.
    members: set[str] = field(default_factory=set)


@dataclass
class Node:
    """A line of clang's dump, and those indented below it."""

    kind: str
    text: str
    children: list["Node"] = field(default_factory=list)


def parse_tree(dump):
    path = []
    for indent, kind, text in re.findall(r"^([|` -]*)(\w+)(.*)", dump, re.M):
        node, depth = Node(kind, text), len(indent) // 2
        path[depth:] = [node]
        if depth > 0:
            path[depth - 1].children.append(node)
    return path[0]


def public_members(definition):
    names, is_public = set(), definition.kind == "EnumDecl" or " struct " in definition.text
    for child in definition.children:
        if child.kind == "AccessSpecDecl":
            is_public = child.text.endswith("public")
        elif is_public and child.kind in MEMBERS and " implicit " not in child.text:
            # The name is the last word before the type, which is in quotes.
            names.add(child.text.split(" '")[0].split()[-1])
    return {name for name in names if re.fullmatch(r"\w+", name)}


def describe(node):
    kind = KINDS[node.kind]
    if node.kind == "ClassTemplateDecl":
        node = next(child for child in node.children if child.kind == "CXXRecordDecl")
    if node.kind == "CXXRecordDecl" and not node.text.endswith(" definition"):
        return Declaration(INCOMPLETE)
    return Declaration(kind, public_members(node) if node.kind in ("CXXRecordDecl", "EnumDecl") else set())


def declarations(headers, flags):
    """Each name that a file which includes just these headers can use, with its Declaration."""
    dump_weir = ["-Xclang", "-ast-dump", "-Xclang", "-ast-dump-filter=weir::", "-fno-color-diagnostics"]
    command = ["clang++-16", "-std=c++20", "-fsyntax-only", *dump_weir, *flags, "-x", "c++", "-"]
    source = "".join(f"#include <{header}>\n" for header in headers)
    result = subprocess.run(command, input=source, capture_output=True, encoding="utf-8", errors="replace")
    assert result.returncode == 0, result.stderr

    found = {}
    for block in re.split(r"^Dumping ", result.stdout, flags=re.M)[1:]:
        heading, dump = block.split(":\n", 1)
        name = heading.removeprefix("weir::")
        # WEIR_RECORD and WEIR_ENUM declare functions for Boost.Describe.
        if not re.fullmatch(r"\w+", name) or name == "detail" or name.startswith("boost_"):
            continue
        node = parse_tree(dump)
        if node.kind not in KINDS:
            continue
        declaration, earlier = describe(node), found.get(name)
        if earlier is None or earlier.kind == INCOMPLETE:
            found[name] = declaration
        elif declaration.kind.startswith("function"):
            earlier.kind = OVERLOADED
    return found


if __name__ == "__main__":
    offered = declarations(sys.argv[1:2], [f"-I{folder}" for folder in sys.argv[2:]])
    print("\n".join(f"{offered[name].kind} {name}" for name in sorted(offered)))
