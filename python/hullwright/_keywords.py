"""From Python keywords to `hw_options`, by the library's own option tables."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import wraps
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ._native import CData, c_string, ffi, lib, optional_text, text
from .errors import OptionError

if TYPE_CHECKING:
    from typing_extensions import ParamSpec

    _Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def _null_terminated(items: Iterable[CData]) -> Iterator[CData]:
    return takewhile(bool, items)


class Option:
    """One row of a table."""

    def __init__(self, group: str, row: CData) -> None:
        self.group = group
        self.name = text(row.name)
        self.type: int = row.type
        self.low, self.high = row.low, row.high
        self.words = [text(word) for word in _null_terminated(row.words[i] for i in count())] if row.words else []

    def convert(self, value: Any, borrowed: list[CData]) -> object:
        """The value as cffi takes it. Strings that it points to are added to `borrowed`."""
        if self.type in (lib.HW_OPTION_BOOL, lib.HW_OPTION_SWITCH):
            return self._truth(value)
        if self.type == lib.HW_OPTION_INTEGER:
            return self._integer(value)
        if self.type == lib.HW_OPTION_REAL:
            return self._real(value)
        if self.type in (lib.HW_OPTION_VEC3, lib.HW_OPTION_QUAT):
            return self._reals(value, 3 if self.type == lib.HW_OPTION_VEC3 else 4)
        if self.type == lib.HW_OPTION_CHOICE:
            return self._choice(value)
        if self.type == lib.HW_OPTION_STRING:
            return self._string(value, borrowed)
        if isinstance(value, (str, Mapping)) or not isinstance(value, Iterable):
            value = [f"{key}={item}" for key, item in value.items()] if isinstance(value, Mapping) else [value]
        items = ffi.new("char *[]", [self._string(item, borrowed) for item in value])
        borrowed.append(items)
        return (items, len(items))

    def _wrong_type(self, wanted: str, value: object) -> TypeError:
        return TypeError(f"{self.name} must be {wanted}, not {value!r}")

    def _truth(self, value: object) -> bool:
        if not isinstance(value, (numbers.Integral, np.bool_)):
            raise self._wrong_type("True or False", value)
        return bool(value)

    def _integer(self, value: Any) -> int:
        if not self._real(value).is_integer():
            raise self._wrong_type("a whole number", value)
        if not -(2**63) <= int(value) < 2**63:
            raise OptionError(f"{self.name} is too large: {value}")
        return int(value)

    def _real(self, value: object) -> float:
        if not isinstance(value, numbers.Real):
            raise self._wrong_type("a number", value)
        # The library checks this too, but only once a file is loaded, which may be on another machine.
        real = float(value)
        if real < self.low or real > self.high:
            bound = f"at least {self.low:g}" if real < self.low else f"at most {self.high:g}"
            raise OptionError(f"{self.name} must be {bound}, not {value}")
        return real

    def _reals(self, value: Any, length: int) -> list[float]:
        if self.name == "scale" and isinstance(value, numbers.Real):
            return [self._real(value)] * length
        if np.shape(value) != (length,):
            raise self._wrong_type(f"{length} numbers", value)
        return [self._real(item) for item in np.asarray(value).tolist()]

    def _choice(self, value: object) -> int:
        words = [word.lower() for word in self.words]
        if str(value).lower() not in words:
            raise OptionError(f"{self.name} must be one of {', '.join(map(repr, self.words))}, not {value!r}")
        return words.index(str(value).lower())

    def _string(self, value: object, borrowed: list[CData]) -> CData:
        if not isinstance(value, (str, os.PathLike)):
            raise self._wrong_type("text", value)
        borrowed.append(c_string(value))
        return borrowed[-1]


def _read_tables() -> dict[str, Option]:
    groups = _null_terminated(map(lib.hw_option_group_at, count()))
    options = (Option(text(group.name), group.options[i]) for group in groups for i in range(group.count))
    return {option.name: option for option in options}


OPTIONS = _read_tables()
_DEFAULTS = lib.hw_default_options()


def names_in(*groups: str) -> frozenset[str]:
    return frozenset(name for name, option in OPTIONS.items() if option.group in groups)


def check_names(caller: str, given: Iterable[str], known: Collection[str]) -> None:
    """Raises TypeError for a keyword that is not known, with the nearest that is."""
    for name in given:
        if name in known:
            continue
        if name in OPTIONS:
            raise TypeError(f"{name!r} does not apply to {caller}")
        from difflib import get_close_matches

        nearest = get_close_matches(name, known, n=1, cutoff=0.5)
        hint = f"did you mean {nearest[0]!r}?" if nearest else f"it takes {', '.join(sorted(known))}"
        raise TypeError(f"{caller} has no option {name!r}; {hint}")


def suggests_keywords(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Makes a function with a fixed signature answer a mistyped keyword as `check_names` does."""
    code = function.__code__
    known = frozenset(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]) - {"self"}

    @wraps(function)
    def checking(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        check_names(function.__qualname__.removesuffix(".__init__"), keywords, known)
        return function(*arguments, **keywords)

    return checking


class NativeOptions:
    """An `hw_options`, with the strings that it borrows. None leaves an option at its default."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self.pointer: CData = ffi.new("hw_options *", _DEFAULTS)
        self._borrowed: list[CData] = []
        for name, value in values.items():
            if value is not None:
                option = OPTIONS[name]
                setattr(getattr(self.pointer, option.group), name, option.convert(value, self._borrowed))

    def __getitem__(self, name: str) -> object:
        """The value that the library sees, with None for one that is unset."""
        option = OPTIONS[name]
        field = getattr(getattr(self.pointer, option.group), name)
        if option.type in (lib.HW_OPTION_VEC3, lib.HW_OPTION_QUAT):
            reals = tuple(getattr(field, axis) for axis in ("xyz" if option.type == lib.HW_OPTION_VEC3 else "wxyz"))
            return None if np.isnan(reals[0]) else reals
        if option.type == lib.HW_OPTION_SWITCH:
            return None if field == lib.HW_AUTO else bool(field)
        if option.type == lib.HW_OPTION_CHOICE:
            return option.words[field]
        if option.type == lib.HW_OPTION_STRING:
            return optional_text(field)
        if option.type == lib.HW_OPTION_STRINGS:
            return [text(field.items[i]) for i in range(field.count)]
        return None if np.isnan(field) else field


def checked(caller: str, values: Mapping[str, object], known: Collection[str]) -> NativeOptions:
    check_names(caller, values, known)
    return NativeOptions(values)


class Keywords:
    """A set of options, checked when it is made. Each reads as an attribute, given or not."""

    def __init__(self, known: frozenset[str], values: Mapping[str, object], also_known: Iterable[str] = ()) -> None:
        """`also_known` are the keywords that a subclass took for itself, which a mistyped one may have meant."""
        check_names(type(self).__name__, values, known.union(also_known))
        native = NativeOptions(values)
        # Reading them back makes plain values of iterators and arrays, which the caller may change.
        self.values = {name: native[name] for name, value in values.items() if value is not None}
        self._known = known

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("_known", ()):
            raise AttributeError(f"{type(self).__name__} has no option {name!r}")
        return NativeOptions(self.values)[name]

    def __setattr__(self, name: str, value: object) -> None:
        if "_known" not in self.__dict__ or name in self.__dict__:
            super().__setattr__(name, value)
        else:
            self.values[name] = checked(type(self).__name__, {name: value}, self._known)[name]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.values.items())})"
