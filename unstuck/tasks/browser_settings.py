"""Makes a task's `browser` key ready for a run: fills in its variables, and checks its addresses and files."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from unstuck.core.errors import TaskError
from unstuck.core.safety.gate import origin_of
from unstuck.core.task import BrowserSettings, Place, Task, walk
from unstuck.tasks.compounds import changed_browser
from unstuck.tasks.files import missing_file
from unstuck.tasks.grammar import BROWSER_KEYS, verb_named
from unstuck.tasks.nodes import from_plain
from unstuck.tasks.variables import expand, expand_url

FILES = ("ca", "client_cert", "client_key")
_SCHEMES = {"proxy": ("http", "https", "socks5"), "cdp": ("http", "https", "ws", "wss"), "origins": ("http", "https")}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# The browser sets these itself, and refuses a request in which they are changed.
_OWN_HEADERS = re.compile(
    r"host|content-length|connection|cookie2?|keep-alive|te|trailer|transfer-encoding|upgrade|proxy-.*", re.I
)


def with_browser(task: Task, changes: Mapping[str, object]) -> Task:
    """`changes` come from flags or from Python, so their files are relative to the working folder."""
    if not changes:
        return task
    given = {key: str(Path(str(value)).absolute()) if key in FILES else value for key, value in changes.items()}
    return replace(task, browser=changed_browser(task.browser, from_plain(given, Place("the browser's settings"))))


def texts_of(settings: BrowserSettings) -> tuple[object, ...]:
    return tuple(getattr(settings, key.attribute) for key in BROWSER_KEYS.values())


def resolve_browser(task: Task, names: Mapping[str, object]) -> BrowserSettings:
    """No message holds a value, since any of them may be a secret."""
    place, settings = Place(task.place.file), _expanded(task, names)
    files: dict[str, Any] = {}
    for key in (each for each in FILES if getattr(settings, each)):
        if not (file := task.folder / getattr(settings, key)).is_file():
            raise missing_file(file, getattr(task.browser, key), place)
        files[key] = str(file)
    _check(settings := replace(settings, **files), place)
    origins = [*origins_of(task, names), *map(origin_of, settings.origins)]
    return replace(settings, origins=tuple(dict.fromkeys(origins)))


def passwords_in(task: Task, names: Mapping[str, object]) -> list[str]:
    settings = _expanded(task, names)
    logins = (each.partition(":")[2] for each in (settings.http_auth, settings.proxy_auth) if each)
    return [*logins, *filter(None, [settings.client_passphrase])]


def _expanded(task: Task, names: Mapping[str, object]) -> BrowserSettings:
    def filled(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(filled, value))
        return expand(value, names, Place(task.place.file)) if isinstance(value, str) else value

    values = {key.attribute: filled(getattr(task.browser, key.attribute)) for key in BROWSER_KEYS.values()}
    return _with_proxy_login(BrowserSettings(**values))


def origins_of(task: Task, names: Mapping[str, object]) -> Iterator[str]:
    """Those of the addresses that the task opens, as far as they are known before it runs."""
    opened = (step.value for step in walk(task.steps) if verb_named(step.verb).opens_url)
    for address in filter(None, [task.start, *opened]):
        # Its path may hold a variable of a loop.
        for text in (address, re.sub(r"(?<![:/])/(?!/).*", "", address)):
            with contextlib.suppress(TaskError, ValueError):
                if urlsplit(url := expand_url(text, names, task.place)).scheme:
                    yield origin_of(url)
                break


def _with_proxy_login(settings: BrowserSettings) -> BrowserSettings:
    """A login may also be written into the proxy's address."""
    if not settings.proxy:
        return settings
    scheme, _, rest = settings.proxy.rpartition("://")
    login, _, host = rest.rpartition("@")
    return replace(
        settings, proxy=f"{scheme or 'http'}://{host}", proxy_auth=settings.proxy_auth or unquote(login) or None
    )


def _check(settings: BrowserSettings, place: Place) -> None:
    for key, schemes in _SCHEMES.items():
        value = getattr(settings, key)
        for address in [value] if isinstance(value, str) else value or ():
            if not re.match(rf"(?:{'|'.join(schemes)})://(?:[^/@]*@)?[\w.:\[\]-]+(?:[/?]|\Z)", address):
                raise TaskError(f"`{key}` is not an address", f"Start it with {'://, '.join(schemes)}://.", place)
    for key in ("http_auth", "proxy_auth"):
        if ":" not in (getattr(settings, key) or ":"):
            raise TaskError(f"`{key}` has no colon", f'Write it like {key}: "ada:${{PASSWORD}}".', place)
    for name, value in settings.headers:
        if not _HEADER_NAME.fullmatch(name) or _OWN_HEADERS.fullmatch(name) or not value.isprintable():
            fix = "Give a plain name and one line of text. The browser itself sets Host, Cookie and the like."
            raise TaskError(f"the header `{name}` cannot be sent", fix, place)
    for cause in _conflicts(settings):
        raise TaskError(cause, "Change the task's `browser` key, or its flags.", place)
    if settings.ca:
        _check_authority(settings.ca)


def _conflicts(settings: BrowserSettings) -> Iterator[str]:
    if (settings.client_key or settings.client_passphrase) and not settings.client_cert:
        yield "there is a client key or passphrase, and no `client_cert`"
    if settings.proxy_auth and (settings.proxy or "").startswith("socks"):
        yield "Chromium cannot sign in to a SOCKS proxy"
    if settings.proxy_auth and settings.client_cert:
        yield "a client certificate cannot be used through a proxy that asks for a login"
    if settings.cdp and (settings.ca or settings.client_cert):
        yield "a browser that is running already has its own certificates, and takes no `ca` or `client_cert`"


def _check_authority(file: str) -> None:
    import ssl

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with contextlib.suppress(OSError):
        context.load_verify_locations(file)
    if not context.get_ca_certs():
        fix = (
            "Give the authority's certificate as PEM. For a .cer file: openssl x509 -inform der -in ca.cer -out ca.pem"
        )
        raise TaskError("it holds no certificate of an authority", fix, file)
