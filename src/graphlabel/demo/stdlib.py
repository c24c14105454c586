"""The standard library's docstrings and imports, read from source with no module imported."""

import ast
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from graphlabel.errors import RunError
from graphlabel.graph.core import Graph

TOPICS = {
    "Networking": "internet protocols, sockets, HTTP, URLs, FTP, web servers and clients",
    "Email": "mail messages, MIME types, headers, mailboxes, SMTP, IMAP and POP",
    "Concurrency": "threads, processes, asyncio event loops, futures, queues and locks",
    "Files and OS": "files, directories, paths, terminals and the operating system",
    "Data formats": "XML, HTML, JSON, CSV, serialization, databases, compression and archives",
    "Text processing": "strings, regular expressions, formatting, Unicode and translation",
    "Mathematics": "numbers, arithmetic, statistics, random numbers and hashes",
    "Data structures": "collections, containers, classes, types, dates and algorithms",
    "Testing and debugging": "unit tests, debuggers, profilers, tracing and logging",
    "Python internals": "importing modules, compiling source code, bytecode and the interpreter",
    "User interfaces": "Tk widgets, dialogs, windows, graphics, curses and command lines",
}

# Applications, test suites, generated tables, and packages that newer Pythons have dropped.
_LEFT_OUT = {"test", "tests", "idlelib", "turtledemo", "encodings", "pydoc_data", "lib2to3"}
_LEFT_OUT |= {"distutils", "msilib", "aifc", "sunau", "sndhdr", "imghdr", "chunk"}


def stdlib_graph() -> Graph:
    """Make a graph of the public modules that have a docstring, with their imports as edges.

    Each module is also linked to its package.
    """
    docstrings, imports = {}, []
    root = Path(sysconfig.get_path("stdlib"))
    for name, file in _modules(root):
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(file.read_bytes())
        if docstring := ast.get_docstring(tree):
            docstrings[name] = " ".join(docstring.split())
            package = name if file.stem == "__init__" else name.rpartition(".")[0]
            imports += [(name, target) for target in sorted({package, *_imports(tree, package)})]
    if not docstrings:
        raise RunError(f"This Python has no source files in {root}, which the demo reads.")
    nodes = [(name, f"{name}: {docstring}") for name, docstring in docstrings.items()]
    edges = [(name, target) for name, target in imports if target in docstrings and target != name]
    return Graph.from_pandas(
        pd.DataFrame(nodes, columns=["id", "text"]),
        pd.DataFrame(edges, columns=["source", "target"]),
    )


def _modules(root: Path) -> Iterator[tuple[str, Path]]:
    for top in sorted(sys.stdlib_module_names - _LEFT_OUT):
        for file in [*root.glob(f"{top}.py"), *sorted((root / top).rglob("*.py"))]:
            parts = [p for p in file.relative_to(root).with_suffix("").parts if p != "__init__"]
            if not any(part.startswith("_") or part in _LEFT_OUT for part in parts):
                yield ".".join(parts), file


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package.rsplit(".", node.level - 1)[0] if node.level else None
            module = ".".join(filter(None, [parents, node.module]))
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)
