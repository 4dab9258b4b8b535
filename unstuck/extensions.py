"""Hooks for a way to recover, a widget, and more words. See docs/extending.md.

They hold for the whole process. Call them before a run starts, or in a file that `UNSTUCK_EXTENSIONS` names.
"""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any, TypeVar

from unstuck.agent.area import Area
from unstuck.agent.browser.session import Interrupted, PageScriptError, Unresponsive
from unstuck.agent.scene import Scene
from unstuck.agent.tactics.registry import TACTICS
from unstuck.agent.tactics.remedy import Advice, Remedy, cautiously
from unstuck.agent.widgets.drivers import DRIVERS, Driver
from unstuck.core.errors import SetupError
from unstuck.core.extension_files import extension_error
from unstuck.core.language import lexicon, risk, synonyms, vocabulary
from unstuck.core.language.additions import ADDED
from unstuck.core.language.words import tokens
from unstuck.recovery.strategies import Strategy, strategies

__all__ = ["Area", "add_synonyms", "add_words", "tactic", "widget"]

Fix = TypeVar("Fix", bound=Callable[[Area], Awaitable[object]])
Enter = TypeVar("Enter", bound=Driver)
# What may keep a step from acting, and the causes that a tactic for it is taken to cure.
_CAUSES = {
    "covered": ("covered",),
    "missing": ("concealed", "hidden", "extra_step", "covered"),
    "hidden": ("hidden",),
    "disabled": ("disabled",),
}
# Words of these kinds only forbid or rank.
_KINDS = ("destructive", "paying", "sending", "sign_out", "refusal", "error_page", "loading", "close", "decline")


def tactic(*symptoms: str, doing: str) -> Callable[[Fix], Fix]:
    """Adds a way to recover a step that cannot reach its target.

    The function is given the page, and returns something false if it does not apply. Whatever it does can send no
    write. It has worked only if the target is then usable, and that is remembered as a case under its name.

    Args:
        *symptoms: When it may be tried: `covered`, `missing`, `hidden` or `disabled`.
        doing: What an alert says is being done, such as "ending the tour".

    Raises:
        SetupError: A symptom is unknown, the function is not async, or a built-in strategy has its name.
    """
    if not symptoms or not set(symptoms) <= set(_CAUSES):
        raise SetupError(f"a tactic cannot be for {list(symptoms)}", f"Give any of: {', '.join(_CAUSES)}.")

    def add(function: Fix) -> Fix:
        _check_async(function)
        name = function.__name__
        if name in strategies() and not strategies()[name].is_added:
            raise SetupError(f"`{name}` is a built-in strategy", "Give the function another name.")

        async def apply(scene: Scene, advice: Advice) -> Remedy | None:
            if scene.progress.dispatch:
                return None
            async with cautiously(scene, doing) as actuator:
                with _own_errors(function):
                    applies = await function(Area(actuator))
            if not (applies or actuator.permit.has_input):
                return None
            return Remedy(doing, hopeful=await scene.clears())

        cures = {cause: 0.9 for each in symptoms for cause in _CAUSES[each]}
        TACTICS[name] = apply
        strategies()[name] = Strategy(name, doing, symptoms, cures, cost=0.2, uses=2, is_added=True)
        return function

    return add


def widget(css: str) -> Callable[[Enter], Enter]:
    """Adds a driver, which `fill` and `select` use in place of their own for the widgets that match.

    The function is given the widget and the value. It enters the value, and returns the one that it then reads from
    the page. If that is another, the step has not passed.

    Args:
        css: Matches the widget's outermost element.

    Raises:
        SetupError: The function is not async.
    """

    def add(function: Enter) -> Enter:
        _check_async(function)

        async def drive(area: Area, value: str) -> str | None:
            with _own_errors(function):
                return await function(area, value)

        DRIVERS[css] = drive
        return function

    return add


def add_words(**kinds: Iterable[str]) -> None:
    """Adds phrases to the word lists. Case and accents do not count.

    Args:
        **kinds: `destructive`, `paying`, `sending` and `sign_out` are labels that recovery must keep away from.
            `refusal`, `error_page` and `loading` are messages. `close` and `decline` are tried first on a banner.

    Raises:
        SetupError: A kind is unknown, or a phrase has no word in it.
    """
    for kind in sorted(set(kinds) - set(_KINDS)):
        raise SetupError(f"there are no words of the kind `{kind}`", f"Give any of: {', '.join(_KINDS)}.")
    for kind, phrases in kinds.items():
        _add(kind, _plain(phrases))


def add_synonyms(*labels: str) -> None:
    """Says that these labels mean the same, so that one may stand in for another that is missing.

    A substitute must still pass every other check, and can send only the step's remembered write.

    Raises:
        SetupError: A label has no word in it.
    """
    _add("same", [", ".join(_plain(labels))])


def _plain(phrases: Iterable[str]) -> list[str]:
    given = [phrases] if isinstance(phrases, str) else list(phrases)
    for phrase in (each for each in given if not tokens(each)):
        raise SetupError(f"{phrase!r} has no word in it", "Give words as the page shows them.")
    return [" ".join(tokens(each)) for each in given]


def _add(kind: str, phrases: list[str]) -> None:
    ADDED[kind] += phrases
    for module in (lexicon, risk, vocabulary, synonyms):
        for cached in (each for each in vars(module).values() if hasattr(each, "cache_clear")):
            cached.cache_clear()


def _check_async(function: Callable[..., Any]) -> None:
    if not inspect.iscoroutinefunction(function):
        raise SetupError(f"`{function.__name__}` is not async", "Define it with `async def`.")


@contextlib.contextmanager
def _own_errors(function: Callable[..., Any]) -> Iterator[None]:
    """A page that moves on is no fault of the extension. A selector that the page cannot read is."""
    try:
        yield
    except Exception as error:
        if isinstance(error, Interrupted | Unresponsive) and not isinstance(error, PageScriptError):
            raise
        raise extension_error(error, function.__code__.co_filename) from None
