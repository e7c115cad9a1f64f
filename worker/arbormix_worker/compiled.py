"""The one home of numba's settings.

Kernels are serial and release the GIL; Dask and the coordinator's threads run them in parallel.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_CACHE = Path(numba.config.CACHE_DIR or platformdirs.user_cache_path("arbormix") / "kernels")


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, and keep the machine code on disk."""
    return _compile(function)


def inlined(function: Function) -> Function:
    """A kernel that is small and hot enough to be merged into its callers."""
    return _compile(function, forceinline=True)


def lean(function: Function) -> Function:
    """A kernel that allocates nothing, and so can skip the reference counts of its arrays."""
    return _compile(function, _nrt=False)


def lean_inlined(function: Function) -> Function:
    """A lean helper that is merged into its callers. Only kernels can call it."""
    return _compile(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def reordered(function: Function) -> Function:
    """A kernel whose floating-point sums may be regrouped into vectors. NaN stays NaN."""
    return _compile(function, fastmath={"reassoc", "contract"})


def _compile(function: Function, **options: Any) -> Function:
    # An option that is left unset would be inherited from whichever kernel calls this one first.
    options = {"_nrt": True, "fastmath": False, "forceinline": False} | options
    decorate = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    dispatcher = decorate(function)
    # numba watches only a kernel's own file, so the folder's name covers its callees' files.
    shared, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _folder(function.__module__)
    with suppress(RuntimeError):  # With no writable folder, compile in each process.
        dispatcher.enable_caching()
    numba.config.CACHE_DIR = shared
    return cast(Function, dispatcher)


@cache
def _folder(module_name: str) -> str:
    """A cache folder named after a module's source and that of the kernels it imports."""
    module = sys.modules[module_name]
    callees = {
        value.__module__
        for value in vars(module).values()
        if type(value).__module__.startswith("numba.") and callable(value)
    }
    digest = hashlib.sha256(Path(__file__).read_bytes() + inspect.getsource(module).encode())
    for callee in sorted(callees - {module_name}):
        if callee.startswith("arbormix"):
            digest.update(_folder(callee).encode())
    return str(_CACHE / digest.hexdigest()[:16])
