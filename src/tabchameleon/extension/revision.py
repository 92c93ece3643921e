"""The base of every method: settings, and a revision that says which code they are for."""

import pkgutil
from typing import Any, ClassVar, Self

from pydantic import PrivateAttr, computed_field

from tabchameleon.extension.code import Code
from tabchameleon.settings import Settings


class Revised(Settings):
    """A method's fields and its `revision` make the keys of its stored results.

    Each kind of study has one direct subclass, which is the protocol that its methods follow.
    """

    kind: ClassVar[str]
    """Names a built-in method in keys, so it outlives a renamed class. Otherwise, the import path."""
    version: ClassVar[int] = 1
    """Raise it when the same fields give other results. For the built-in methods, a pinned result insists."""

    _code: Code | None = PrivateAttr(default=None)

    def __init_subclass__(cls, **options: Any) -> None:
        """No two methods of one protocol share a kind, or one would be given the other's stored results."""
        super().__init_subclass__(**options)
        path = f"{cls.__module__}.{cls.__qualname__}"
        if "kind" not in vars(cls) or not _is_built_in(cls):
            cls.kind = path
        if (owner := _OWNERS.setdefault((_protocol(cls), cls.kind), path)) != path:
            raise TypeError(f"{path} needs a kind of its own: {cls.kind!r} is that of {owner}.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def revision(self) -> str:
        """Which code it is. A user's class also follows the versions of the built-in ones that it extends."""
        own = type(self)
        kinds = [own] if _is_built_in(own) else [own, *filter(_is_built_in, self._lineage())]
        code = [self._code.identity] if self._code else []
        return " ".join([*(f"{kind.kind}/{kind.version}" for kind in kinds), *code]) + self._fitted_part()

    def _fitted_part(self) -> str:
        """The end of the revision, for a method whose results also follow from fitted constants."""
        return ""

    @classmethod
    def _lineage(cls) -> list[type["Revised"]]:
        """The class, and those that it extends below its protocol."""
        protocol = _protocol(cls)
        return [kind for kind in cls.__mro__ if issubclass(kind, protocol) and kind is not protocol]

    def with_code(self, code: Code) -> Self:
        """A copy that is known by a user's code, and takes it along to other processes."""
        copy: Self = self.model_copy()
        copy._code = code
        return copy

    def check_code(self) -> None:
        """Before any work: that this process has the code that the keys name."""
        if self._code:
            self._code.check_installed()
            self._code.provide()

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self._code is None:
            return super().__reduce_ex__(protocol)
        fields = self.model_dump(mode="json", round_trip=True, by_alias=True)
        return _unpickled, (self._code, f"{type(self).__module__}:{type(self).__qualname__}", fields)


_OWNERS: dict[tuple[type[Revised], str], str] = {}


def _protocol(kind: type[Revised]) -> type[Revised]:
    return next(base for base in kind.__mro__ if Revised in base.__bases__)


def _is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("tabchameleon.")


def _unpickled(code: Code, path: str, fields: dict[str, Any]) -> Revised:
    code.provide()
    kind: type[Revised] = pkgutil.resolve_name(path)
    return kind.model_validate(fields).with_code(code)
