"""Finding a method: a built-in one by its name, and any other by its import path."""

import inspect
from typing import Any, TypeVar

from tabchameleon.errors import InputError, suggest
from tabchameleon.extension.code import Code
from tabchameleon.extension.revision import Revised

Maker = TypeVar("Maker")


class Registry(dict[str, Maker]):
    """What makes each built-in method of one kind of study, by the method's name."""

    def check_name(self, name: str) -> str:
        """Refuses a name that is not built in and does not look like an import path."""
        if name not in self and "." not in name and ":" not in name:
            raise InputError(f"There is no method called {name!r}. {suggest(name, self)}")
        return name


def load(path: str) -> tuple[Any, Code]:
    """What an import path names, and the code that it comes from."""
    try:
        code = Code.find(path)
        return code.load(), code
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise InputError(
            f"{path!r} cannot be built: {type(error).__name__}: {error}. Check its import path, and that its "
            "file is in this folder or its package is installed."
        ) from error


def follows(found: Any, protocol: type[Revised]) -> bool:
    """Whether `found` is a class of method with that protocol. One that is incomplete is refused."""
    if not (isinstance(found, type) and issubclass(found, Revised)):
        return False
    if not issubclass(found, protocol):
        raise InputError(
            f"{found.__name__} is a method for another kind of study. "
            f"This one takes a subclass of {protocol.__name__}, or a scikit-learn estimator."
        )
    if inspect.isabstract(found):
        raise InputError(f"{found.__name__} must define {', '.join(sorted(found.__abstractmethods__))}.")
    return True
