"""A user's method or classifier, found by its import path: which code it is, and importing just that code.

Stored results are known by that code. The workspace's modules are imported from the very text that was
hashed, which travels with the method. So neither a stale .pyc, nor an edit during a run, nor a Dask worker
that has seen an earlier version can put one version's result under another's key.
"""

import ast
import hashlib
import importlib.metadata
import json
import pkgutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from tabchameleon.errors import InputError

NEVER_A_USERS = {*sys.stdlib_module_names, "tabchameleon", "__main__"}
INSTALLED = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class Module:
    file: str  # below the folder that it is imported from
    text: str

    @property
    def is_package(self) -> bool:
        return self.file.endswith("/__init__.py")


@dataclass(frozen=True)
class Code:
    path: str
    identity: str  # an installed package's name and version, or else a digest of the source
    modules: Mapping[str, Module] = field(default_factory=dict, repr=False)  # if it is in the workspace

    @classmethod
    def find(cls, path: str) -> Self:
        """Imports nothing. The workspace is the current directory, and comes before installed packages."""
        name = path.replace(":", ".")
        if not all(part.isidentifier() for part in name.split(".")):
            raise ImportError("it is not an import path, such as my_methods.Proto")
        top = name.partition(".")[0]
        folder = None if top in NEVER_A_USERS else _source_folder(top)
        if folder is None:
            return cls(path, "" if top in NEVER_A_USERS else _versions(top))
        modules = _imported_modules(name, folder)
        texts = json.dumps({name: module.text for name, module in modules.items()}, sort_keys=True)
        identity = f"source {hashlib.sha256(texts.encode()).hexdigest()[:16]}"
        return cls(path, identity, modules if folder == Path.cwd() else {})

    def load(self) -> Any:
        """What the path names."""
        self.provide()
        return pkgutil.resolve_name(self.path)

    def provide(self) -> None:
        """Makes `import` give the workspace's modules as they were found."""
        if self.modules:
            _IMPORTER.provide(self.modules)

    def check_installed(self) -> None:
        """An installed package does not travel, so a worker must have the same."""
        if not self.modules and (here := self.find(self.path).identity) != self.identity:
            raise InputError(
                f"The study was planned with {self.identity} for {self.path}, but this machine has "
                f"{here or 'none'}. Install the same version everywhere."
            )


def _source_folder(top: str) -> Path | None:
    """Where a top-level module is imported from, unless it is a package installed with a version."""
    workspace = Path.cwd()
    if (workspace / f"{top}.py").is_file() or (workspace / top / "__init__.py").is_file():
        return workspace
    specs = (finder.find_spec(top, None) for finder in sys.meta_path if finder is not _IMPORTER)
    spec = next(filter(None, specs), None)
    if spec is None:
        return workspace if (workspace / top).is_dir() else None
    place = Path(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))
    return None if INSTALLED.intersection(place.parts) and _versions(top) else place.parent.resolve()


@cache
def _versions(top: str) -> str:
    names = sorted(set(importlib.metadata.packages_distributions().get(top, ())))
    return ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names)


def _imported_modules(name: str, folder: Path) -> dict[str, Module]:
    """The modules below `folder` that importing `name` may run, by their import statements."""
    found: dict[str, Module] = {}
    wanted = [name]
    for dotted in wanted:
        parts = dotted.split(".")
        if parts[0] in NEVER_A_USERS or not _read(parts[0], folder) or _source_folder(parts[0]) != folder:
            continue
        for depth in range(1, len(parts) + 1):
            prefix = ".".join(parts[:depth])
            if prefix not in found and (module := _read(prefix, folder)):
                found[prefix] = module
                wanted += _imports(prefix, module)
    return found


def _read(name: str, folder: Path) -> Module | None:
    stem = name.replace(".", "/")
    for file in (f"{stem}/__init__.py", f"{stem}.py"):
        if (folder / file).is_file():
            return Module(file, decode_source((folder / file).read_bytes()))  # evens out line ends too
    return Module(f"{stem}/__init__.py", "") if (folder / stem).is_dir() else None


def _imports(name: str, module: Module) -> Iterator[str]:
    package = name if module.is_package else name.rpartition(".")[0]
    for node in ast.walk(ast.parse(module.text, module.file)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)


class _Importer(MetaPathFinder, Loader):
    def __init__(self) -> None:
        self.modules: dict[str, Module] = {}

    def provide(self, modules: Mapping[str, Module]) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        if any(self.modules.get(name, module) != module for name, module in modules.items()):
            # Any of the others may hold on to what has changed.
            for name in self.modules:
                sys.modules.pop(name, None)
            self.modules = {}
        for name in modules.keys() - self.modules.keys():
            sys.modules.pop(name, None)  # imported in the ordinary way, and perhaps edited since
        self.modules |= modules

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if (module := self.modules.get(name)) is None:
            return None
        file = Path(module.file).absolute()
        spec = ModuleSpec(name, self, origin=str(file))
        spec.has_location = True
        spec.submodule_search_locations = [str(file.parent)] if module.is_package else None
        return spec

    def get_source(self, name: str) -> str:
        """For tracebacks on a worker, which has no such file."""
        return self.modules[name].text

    def exec_module(self, module: ModuleType) -> None:
        text = self.get_source(module.__name__)
        exec(compile(text, str(module.__file__), "exec", dont_inherit=True), vars(module))


_IMPORTER = _Importer()
