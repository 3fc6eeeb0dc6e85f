"""Parses the preprocessed headers while a wheel is built, so that importing the package need not."""

import sys
from pathlib import Path

from cffi import FFI

declarations, module = sys.argv[1:]
interface = FFI()
interface.cdef(Path(declarations).read_text())
interface.set_source("hullwright._declarations", None)
interface.emit_python_code(module)
