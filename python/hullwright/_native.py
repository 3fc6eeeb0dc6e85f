"""Finds the C library, and views its memory as Python values."""

from __future__ import annotations

import math
import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Union

import numpy as np
from numpy.typing import DTypeLike, NDArray

# A pointer or a struct of cffi's. Its fields are those of the headers in include/hullwright.
CData = Any
StrPath = Union[str, "os.PathLike[str]"]
Floats = NDArray[np.float64]
Indices = NDArray[np.uint32]


def _open_library() -> tuple[Path, Any, Any]:
    installed = find_spec("hullwright._declarations")  # An editable install has it apart from this file.
    if installed and installed.origin:
        folder, interface = Path(installed.origin).resolve().with_name("lib"), import_module(installed.name).ffi
    else:
        # In a checkout, the headers are parsed here. A wheel had that done when it was built.
        folder = Path(os.environ.get("HULLWRIGHT_BUILD", Path(__file__).resolve().parents[2] / "build")).resolve()
        declarations = folder / "hullwright.cdef"
        if not declarations.is_file():
            raise ImportError(f"Hullwright is not built in {folder}; run make, or set HULLWRIGHT_BUILD")
        interface = import_module("cffi").FFI()
        interface.cdef(declarations.read_text())
    return folder, interface, interface.dlopen(str(folder / "libhullwright.so"))


NATIVE_FOLDER, ffi, lib = _open_library()
HW_NONE = int(ffi.cast("size_t", -1))


def text(string: CData) -> str:
    return os.fsdecode(ffi.string(string))


def optional_text(string: CData) -> str | None:
    return text(string) if string else None


def c_string(value: StrPath) -> CData:
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise ValueError(f"{value!r} has a null character")
    return ffi.new("char[]", encoded)


def enum_word(enum: str, value: int, prefix: str) -> str:
    """Such as "force" for HW_DRIVE_FORCE."""
    return str(ffi.string(ffi.cast(enum, value))).removeprefix(prefix).lower()


def vector(v: CData) -> Floats:
    return np.array([v.x, v.y, v.z])


def quaternion(q: CData) -> Floats:
    return np.array([q.w, q.x, q.y, q.z])


def view(owner: CData, pointer: CData, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """A read-only array over memory that `owner` frees."""
    if 0 in shape:
        return np.empty(shape, dtype)
    # The buffer holds this pointer, whose destructor does nothing but hold the owner.
    holder = ffi.gc(pointer, lambda _: owner)
    memory = ffi.buffer(holder, math.prod(shape) * np.dtype(dtype).itemsize)
    return np.frombuffer(memoryview(memory).toreadonly(), dtype).reshape(shape)
