"""How netwatch compiles its hot loops.

`kernel` marks a function that Python calls; `inner` and `outlined` mark those that only other compiled code calls.
All are bounds-checked, and none may allocate: without reference counts, passing an array costs nothing.
"""

import contextlib
import functools
import hashlib
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache

type Array = np.ndarray[Any, np.dtype[Any]]
type Record = Any  # one element of a structured array; compiled code reads its fields as attributes

_ROOT = Path(__file__).parent.parent
_OWN_IMPORT = re.compile(rb"^from (netwatch[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_OPTIONS = {"boundscheck": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile on first use, release the GIL while running, and keep the machine code on disk."""
    compiled = numba.njit(function, nogil=True, **(_OPTIONS | options))
    with contextlib.suppress(RuntimeError):  # no writable cache folder: compile in every run
        compiled._cache = _ImportAwareCache(function)
    return compiled


def inner[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile into each caller."""
    return _callee(function, forceinline=True, **options)


def outlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile once and call: for code that is large, rare or called from several places."""
    return _callee(function)


def _callee[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    compiled = numba.njit(function, no_cpython_wrapper=True, **(_OPTIONS | options))
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, keywords: template(tuple(map(_widest, args)), keywords)
    return compiled


def _widest(argument_type: Any) -> Any:
    """Numba would otherwise compile a function again for every constant and integer width that it is passed."""
    return numba.int64 if isinstance(argument_type, numba.types.Integer) else numba.types.unliteral(argument_type)


class _ImportAwareCache(FunctionCache):  # type: ignore[misc]
    """Numba watches only a kernel's own file, but callees and constants from other files are compiled in too."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), source_fingerprint(Path(self._py_func.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first imports the whole compiler, which cached code does not need.
        loaded = self._load_overload(signature, context)
        if loaded is None:
            _announce_compiling()
        return loaded


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger(__name__).info("compiling for this machine; later runs start at once")


@functools.cache
def source_fingerprint(path: Path, root: Path = _ROOT) -> str:
    """A hash of a module and of every netwatch module that it imports, directly or not."""
    sources: dict[Path, bytes] = {}
    waiting = [path]
    while waiting:
        if (file := waiting.pop()) not in sources:
            sources[file] = file.read_bytes()
            waiting += _imported_files(file, root)
    return hashlib.sha256(b"".join(sorted(sources.values()))).hexdigest()


@functools.cache
def _imported_files(file: Path, root: Path) -> list[Path]:
    candidates = []
    for module, names in _OWN_IMPORT.findall(file.read_bytes()):
        base = root.joinpath(*module.decode().split("."))
        candidates += [base.with_suffix(".py"), base / "__init__.py"]
        if base.is_dir():
            candidates += [base / f"{name}.py" for name in re.findall(r"\w+", names.decode())]
    return [candidate for candidate in candidates if candidate.is_file()]
