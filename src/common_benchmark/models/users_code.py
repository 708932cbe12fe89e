"""The modules behind a `python` candidate, found without running them, so that an edit to any is noticed."""

import ast
import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from threading import RLock
from typing import Any, Self

from ..core.digests import digest_of

_loading = RLock()
_loaded: dict[str, str] = {}  # the digest that each of the user's modules had when it was imported


@dataclass(frozen=True)
class UsersCode:
    module: str
    folder: str
    own: Mapping[str, str]  # a digest of each module that is not from an installed package
    installed: frozenset[str]  # the folders that name the versions of the other packages

    @classmethod
    def find(cls, module: str, folder: str) -> Self:
        own, installed, waiting = dict[str, str](), set[str](), [module]
        for name in waiting:
            if (spec := _spec_of(name, [*sys.path, folder])) is None or not spec.origin:
                continue
            if site := next((path for path in Path(spec.origin).parents if _holds_installed(path)), None):
                installed.update(_versions_in(site, name.split(".")[0]))
                continue
            source = Path(spec.origin).read_bytes()
            own[name] = digest_of(source.replace(b"\r\n", b"\n"))
            waiting += sorted({*_imports_in(source, spec), name.rpartition(".")[0]} - {*waiting, ""})
        return cls(module, folder, own, frozenset(installed))

    @property
    def digest(self) -> str:
        return digest_of(self.own, sorted(self.installed))

    def load(self) -> Any:
        """Afresh if any of it has been edited since, as it can be in a notebook."""
        with _loading:
            if self.folder not in sys.path:
                sys.path.append(self.folder)
            if any(_loaded.get(name, digest) != digest for name, digest in self.own.items()):
                for name in self.own.keys() & _loaded.keys():
                    sys.modules.pop(name, None)
                invalidate_caches()
            for name in self.own.keys() - sys.modules.keys():
                _loaded[name] = self.own[name]
                _forget_bytecode(_spec_of(name, sys.path))
            return import_module(self.module)


def _spec_of(name: str, folders: Sequence[str]) -> ModuleSpec | None:
    spec, steps = None, name.split(".")
    for depth in range(len(steps)):
        spec = PathFinder.find_spec(".".join(steps[: depth + 1]), folders) if folders else None
        folders = list(spec.submodule_search_locations or ()) if spec else []
    return spec


def _forget_bytecode(spec: ModuleSpec | None) -> None:
    """Python would miss an edit of the same length within the same second."""
    if spec and spec.cached and spec.cached != spec.origin:
        with suppress(OSError):
            os.unlink(spec.cached)


def _holds_installed(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or folder == Path(sysconfig.get_path("stdlib"))


@cache
def _versions_in(site: Path, package: str) -> list[str]:
    records = (
        path
        for path in site.glob("*.dist-info/RECORD")
        if f"\n{package}".encode() in b"\n" + path.read_bytes()
    )
    return [path.parent.name for path in records]


def _imports_in(source: bytes, spec: ModuleSpec) -> Iterator[str]:
    """Wherever they stand, and also by name, as in import_module("helper")."""
    try:
        tree = ast.parse(source)
    except SyntaxError, ValueError:
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = (spec.parent or "").rsplit(".", max(node.level - 1, 0))[0] if node.level else ""
            base = ".".join(filter(None, (package, node.module)))
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            yield from (str(name.value) for name in node.args[:1] if isinstance(name, ast.Constant))
