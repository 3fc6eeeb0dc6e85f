"""The process's settings, and how a call into the library runs."""

from __future__ import annotations

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ._keywords import check_names
from ._native import CData, StrPath, c_string, ffi, lib, text
from .errors import (
    FileError,
    HullwrightError,
    HullwrightWarning,
    InputError,
    LimitError,
    OptionError,
    UnsupportedError,
)

ProgressCallback = Callable[[str, float], object]

LIMITS = frozenset(name for name, _ in ffi.typeof("hw_limits").fields)
SECONDS_BEFORE_BAR = 0.5
BAR_LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"
QUIET_LOG_LEVELS = ("err", "error", "critical", "off")
ERRORS: dict[int, type[Exception]] = {
    lib.HW_ERROR_ARGUMENT: OptionError,
    lib.HW_ERROR_INPUT: InputError,
    lib.HW_ERROR_UNSUPPORTED: UnsupportedError,
    lib.HW_ERROR_IO: FileError,
    lib.HW_ERROR_LIMIT: LimitError,
    lib.HW_ERROR_MEMORY: MemoryError,
}


@dataclass(frozen=True, eq=False)
class Settings:
    """What `init` was given. It can be pickled for another process, unless `progress` cannot."""

    config: dict[str, int] = field(default_factory=dict)
    limits: dict[str, int] = field(default_factory=dict)
    cache_dir: str | None = None
    seed: int | None = None
    progress: bool | ProgressCallback | None = None
    warns: bool = True


_settings = Settings()
_override: ContextVar[tuple[Settings, list[str] | None]] = ContextVar("override")


def current_settings() -> Settings:
    return _override.get((_settings, None))[0]


def init(
    backend: str | None = None,
    *,
    threads: int | None = None,
    simd: bool | None = None,
    cache: bool | None = None,
    cache_dir: StrPath | None = None,
    cache_size: int | None = None,
    seed: int | None = None,
    progress: bool | ProgressCallback | None = None,
    logging_level: str | None = None,
    precision: str | None = None,
    **limits: int,
) -> None:
    """Replaces the settings of all later calls in this process. Calling it is optional.

    `progress` is True or False for a bar, or a function of a stage's name and the fraction done; unset, there is a
    bar on a terminal. A `logging_level` of "error" silences warnings. `backend` and `precision` are accepted for
    scripts written for Genesis: all work is done on the processor, in double precision.
    """
    global _settings
    check_names("init", limits, {*LIMITS, *(init.__kwdefaults__ or ()), "backend"})
    given = {"threads": threads, "simd": simd, "cache": cache, "cache_size": cache_size}
    config = {name: value for name, value in given.items() if value is not None}
    for name, value in {**config, **limits}.items():
        if value < 0:
            raise OptionError(f"{name} must be at least 0, not {value}")
    folder = None if cache_dir is None else os.path.abspath(cache_dir)
    settings = Settings(config, limits, folder, seed, progress, str(logging_level).lower() not in QUIET_LOG_LEVELS)
    _native_config(settings, False)  # A value of the wrong type fails here, and not in a later call.
    _settings = settings


@lru_cache(maxsize=8)
def _native_config(settings: Settings, is_watched: bool) -> tuple[CData, CData]:
    """An `hw_config`, and the string that it borrows."""
    config = ffi.new("hw_config *", lib.hw_default_config())
    for name, value in settings.config.items():
        setattr(config, name, value)
    for name, value in settings.limits.items():
        setattr(config.limits, name, value)
    config.cache_dir = cache_dir = c_string(settings.cache_dir) if settings.cache_dir else ffi.NULL
    config.progress = _PROGRESS_CALLBACK if is_watched else ffi.NULL
    return config, cache_dir


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _has_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


class Progress:
    """Tells the user how far work has come, in the way that `init` chose."""

    def __init__(self, shows_time_left: bool = False) -> None:
        wanted = current_settings().progress
        self.wanted = _on_main_thread() and _has_terminal() if wanted is None else wanted
        self._layout = f"{BAR_LAYOUT}, {{remaining}} left" if shows_time_left else BAR_LAYOUT
        self._bar: Any = None

    @property
    def is_bar_on_terminal(self) -> bool:
        return self.wanted is True and _has_terminal()

    def report(self, stage: str, fraction: float) -> None:
        if callable(self.wanted):
            self.wanted(stage, fraction)
        elif self.wanted:
            if self._bar is None:
                from tqdm import tqdm

                self._bar = tqdm(total=1, leave=False, delay=SECONDS_BEFORE_BAR, miniters=0, bar_format=self._layout)
            self._bar.set_description_str(stage, refresh=False)
            self._bar.update(fraction - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


# A call holds no GIL, and Python runs signal handlers only between bytecodes. So the progress callback is also where
# Ctrl-C surfaces: any exception in it cancels the work, and is raised again once the library has returned.
_running: ContextVar[tuple[Progress, list[BaseException]]] = ContextVar("running")


def _on_progress(stage: CData, fraction: float, _user: CData) -> bool:
    progress, interruptions = _running.get()
    if not interruptions:
        progress.report(text(stage), fraction)
    return not interruptions


def _on_interruption(_type: object, error: BaseException, _traceback: object) -> None:
    _running.get()[1].append(error)


_PROGRESS_CALLBACK = ffi.callback("hw_progress_fn", _on_progress, error=False, onerror=_on_interruption)


def _warn(message: str) -> None:
    """Warns at the first line that is outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, HullwrightWarning, stacklevel=level)


@contextmanager
def use_settings(settings: Settings, log: list[str] | None = None) -> Iterator[None]:
    """Within it, this thread's calls take `settings`, and add their warnings to `log` if there is one."""
    token = _override.set((settings, log))
    try:
        yield
    finally:
        _override.reset(token)


def call(function: Callable[..., int], *arguments: object) -> None:
    """Runs a function of the library in a context of its own, so that threads share nothing."""
    settings, log = _override.get((_settings, None))
    progress, interruptions = Progress(), list[BaseException]()
    config, _borrowed = _native_config(settings, bool(progress.wanted) or _on_main_thread())
    context = lib.hw_context_create(config)
    if not context:
        raise MemoryError
    token = _running.set((progress, interruptions))
    try:
        status = function(context, *arguments)
        messages = [text(lib.hw_warning_at(context, i)) for i in range(lib.hw_warning_count(context))]
        failure = None if status == lib.HW_OK else text(lib.hw_error_message(context))
    finally:
        _running.reset(token)
        lib.hw_context_destroy(context)
        progress.close()
    if interruptions:
        raise interruptions[0]
    if log is not None:
        log.extend(messages)
    elif settings.warns:
        for message in messages:
            _warn(message)
    if failure is not None:
        raise ERRORS.get(status, HullwrightError)(failure)


def produce(c_type: str, function: Callable[..., int], *arguments: object) -> CData:
    """Calls a function whose last argument takes a result, which is freed with the last reference to it."""
    result = ffi.new(f"{c_type} **")
    try:
        call(function, *arguments, result)
    except BaseException:
        lib.hw_free(result[0])  # Ctrl-C, or a warning that is made an error, can follow a success.
        raise
    return ffi.gc(result[0], lib.hw_free)
