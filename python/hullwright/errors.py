"""What calls raise and warn. Each error is also the built-in exception that fits it."""


class HullwrightError(Exception):
    """The base of all errors. The message names the file, the place in it, and what to do."""


class OptionError(HullwrightError, ValueError):
    """An option or an argument is out of range."""


class InputError(HullwrightError, ValueError):
    """A file or a mesh is malformed, or cannot be used."""


class UnsupportedError(HullwrightError, NotImplementedError):
    """The input is valid, but asks for something that Hullwright does not do."""


class FileError(HullwrightError, OSError):
    """The system would not read or write a file."""


class LimitError(HullwrightError):
    """The input is past a limit, which `init` can raise."""


class StateError(HullwrightError, RuntimeError):
    """The scene is not ready for the call."""


class HullwrightWarning(UserWarning):
    """The result is usable, but something was left out, guessed or changed."""
