"""How kernels and machine instructions are declared to numba."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counts.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def kernel(function: F) -> F:
    """Compiles a function that only other kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def entry(function: F) -> F:
    """Compiles a function that Python calls, and caches it on disk. Shapes are arguments, never types."""
    # numba watches only the function's own file. The cache is named after the function, so this name
    # makes it follow the kernels that the function calls too.
    function.__qualname__ += "_" + hashlib.sha256(_SOURCES).hexdigest()[:12]
    return cached(function, **_OPTIONS)


def cached(function: F, **options: Any) -> F:
    """Compiles on first use. Where numba can write no cache, as in some containers, each process does."""
    compiled = numba.njit(nogil=True, **options)(function)
    with suppress(RuntimeError):  # "no locator available"
        compiled.enable_caching()
    return cast(F, compiled)


def instruction(result: Any, *arguments: Any, name: Any = None) -> Callable[[Any], Callable[..., Any]]:
    """Lets kernels call `emit(builder, *values)`, which writes LLVM IR, as `emit(*values)` or `name`."""

    def declare(emit: Callable[..., Any]) -> Callable[..., Any]:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(builder, *values)
            return context.get_dummy_value() if result is numba.void else value

        key = name or emit
        template = type("Template", (ConcreteTemplate,), {"key": key, "cases": [result(*arguments)]})
        infer_global(key, numba.types.Function(template))
        lower_builtin(key, *arguments)(lower)
        return emit

    return declare
