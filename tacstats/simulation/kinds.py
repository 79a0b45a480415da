"""Finding a kind of policy by its name, and checking its parameters."""

import pkgutil
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from pydantic import ValidationError

from tacstats.errors import InputError, suggest
from tacstats.protocol.simulation import PolicyChoice
from tacstats.simulation import policies
from tacstats.simulation.adapter import one_at_a_time
from tacstats.simulation.policy import Policy, Settings

_SUPPLIED = re.compile(r"([^=]+)=(\w+(?:\.\w+)*:\w+)")


@dataclass(frozen=True)
class Recipe:
    """A kind of policy with checked parameters."""

    kind: type[Policy]
    parameters: Settings
    origin: str | None  # "module:Class", for a policy that the user supplied.

    def build(self, *, cases: int, contexts: int, actions: int) -> Policy:
        """A policy with a blank memory."""
        return self.kind(self.parameters, cases=cases, contexts=contexts, actions=actions)


def built_in_kinds() -> list[str]:
    """The kinds that need no `--policy`.

    >>> "sliding-ucb" in built_in_kinds()
    True
    """
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(policies.__path__)]


def parse_supplied(options: Iterable[str]) -> dict[str, str]:
    """Read the values of `--policy`.

    >>> parse_supplied(["mine=bandits:Greedy"])
    {'mine': 'bandits:Greedy'}
    """
    supplied = {}
    for option in options:
        parts = _SUPPLIED.fullmatch(option)
        if not parts or parts[1] in supplied:
            raise InputError(
                f"--policy {option}: write NAME=module:Class, once for each NAME, as in "
                "--policy mine=bandits:Greedy for the class Greedy in bandits.py."
            )
        supplied[parts[1]] = parts[2]
    return supplied


def find_recipe(choice: PolicyChoice, supplied: Mapping[str, str] | None = None) -> Recipe:
    """Find the class for a protocol's policy. Only `supplied` can name code outside tacstats.

    >>> find_recipe(PolicyChoice(kind="reference", decay=0.5)).parameters.decay
    0.5
    """
    origin = (supplied or {}).get(choice.kind)
    kind = _supplied_kind(origin) if origin else _built_in_kind(choice.kind)
    try:
        return Recipe(kind, kind.Parameters.model_validate(choice.parameters), origin)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            known = kind.Parameters.model_fields
            raise InputError(f"unknown parameter {key!r}. {suggest(key, known)}") from None
        raise InputError(f"{key}: {problem['msg'].replace('Input', 'this', 1)}.") from None


def origin_source(origin: str) -> bytes:
    """The contents of the file that "module:Class" names."""
    _supplied_kind(origin)
    file = sys.modules[origin.partition(":")[0]].__file__
    return Path(file).read_bytes() if file else b""


@contextmanager
def blamed_on(origin: str | None) -> Iterator[None]:
    """Report a failure in a user's policy as bad input, with the line that raised it."""
    try:
        yield
    except Exception as error:
        if origin is None or isinstance(error, InputError):
            raise
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise InputError(
            f"the policy {origin} failed at {frame.filename}, line {frame.lineno}: "
            f"{type(error).__name__}: {error}. Mend the class or its parameters."
        ) from error


def _built_in_kind(name: str) -> type[Policy]:
    if name not in (known := built_in_kinds()):
        raise InputError(
            f"there is no built-in kind {name!r}. {suggest(name, known)} "
            f"Supply one of your own with --policy {name}=module:Class."
        )
    module = import_module(f"{policies.__name__}.{name.replace('-', '_')}")
    kind: type[Policy] = getattr(module, "".join(word.capitalize() for word in name.split("-")))
    return kind


def _supplied_kind(origin: str) -> type[Policy]:
    module, _, name = origin.partition(":")
    with blamed_on(origin):
        try:
            found = getattr(import_module(module), name, None)
        except ModuleNotFoundError as error:
            raise InputError(
                f"--policy {origin}: {error}. Install it, or put its folder on PYTHONPATH."
            ) from None
    if not isinstance(found, type):
        raise InputError(f"--policy {origin}: {module} has no class {name!r}. Write module:Class.")
    return found if issubclass(found, Policy) else one_at_a_time(found)
