"""What an entity is made of. A value that is unset follows the file, or else the library's default."""

from __future__ import annotations

from typing import ClassVar

from ._keywords import Keywords, check_names


class Material(Keywords):
    _body_type: ClassVar[str]
    _options: ClassVar[dict[str, str]]
    """The library's option for each keyword."""

    def __init__(self, **keywords: object) -> None:
        check_names(type(self).__name__, keywords, self._options)
        values = {self._options[name]: value for name, value in keywords.items()}
        super().__init__(frozenset({"body_type", *self._options.values()}), {"body_type": self._body_type, **values})

    def __getattr__(self, name: str) -> object:
        return super().__getattr__(self._options.get(name, name))

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(self._options.get(name, name), value)


_RIGID = {"rho": "density", "friction": "friction"}
_ELASTIC = {**_RIGID, "E": "youngs_modulus", "nu": "poissons_ratio"}


class Rigid(Material):
    """Takes the density `rho`, in kilograms per cubic metre, and `friction`."""

    _body_type = "rigid"
    _options = _RIGID


class FEM:
    """Bodies of tetrahedra."""

    class Elastic(Material):
        """Takes Young's modulus `E` in pascals, Poisson's ratio `nu`, `rho` and `friction`."""

        _body_type = "fem"
        _options = _ELASTIC


class MPM:
    """Bodies of particles."""

    class Elastic(Material):
        """Takes the keywords of `FEM.Elastic`, `sampler` and `particle_size`."""

        _body_type = "particles"
        _options = {**_ELASTIC, "sampler": "sampler", "particle_size": "particle_size"}
