"""Failures that only a setting of the task's `browser` key can mend. No remedy is tried for them."""

from __future__ import annotations

import re

from unstuck.agent.trouble import Trouble
from unstuck.agent.view import View
from unstuck.core.trace import Symptom

_OWN_CA = "`ca` to the file of the authority that issued it"
_ANY_CERTIFICATE = "`ignore_https_errors: true` to accept any"
_CLIENT_CERTIFICATE = "the site did not get a client certificate that it accepts: under `browser`, set `client_cert`"
_PROXY_LOGIN = "the proxy did not get a login that it accepts: under `browser`, set `proxy_auth`"
# By the browser's error.
_ADVICE = {
    "CERT_AUTHORITY": f"the site's certificate is not trusted: under `browser`, set {_OWN_CA}, or {_ANY_CERTIFICATE}",
    "CLIENT_AUTH": _CLIENT_CERTIFICATE,
    "ERR_CERT": f"the site's certificate is not valid: have it renewed, or under `browser`, set {_ANY_CERTIFICATE}",
    "ERR_PROXY_AUTH": _PROXY_LOGIN,
    "AUTH_CREDENTIALS": "the site or the proxy asks for a login: under `browser`, set `http_auth` or `proxy_auth`",
}
_HTTP_LOGINS = ("basic", "digest", "ntlm", "negotiate")
# With a client certificate, Playwright makes the connection, and shows its failure as a page with status 503.
_FAILED_HANDSHAKE = re.compile(
    r"Playwright client-certificate error: (.*(?:certificate|alert|altnames).*)", re.I | re.S
)


def refused_connection(seen: str) -> Trouble | None:
    """`seen` holds the browser's error."""
    advice = next((advice for error, advice in _ADVICE.items() if error in seen), None)
    return _trouble(f"{seen}, as {advice}") if advice else None


def refused_page(view: View) -> Trouble | None:
    if view.failure:
        return refused_connection(view.error)
    if view.status == 407:
        return _trouble(_PROXY_LOGIN)
    if view.status == 401 and view.challenge in _HTTP_LOGINS:
        return _trouble("the site did not get an HTTP login that it accepts: under `browser`, set `http_auth`")
    if view.status == 503 and (found := _FAILED_HANDSHAKE.search(" ".join(view.added))):
        return _trouble(
            f"the secure connection failed ({found[1][:200]}): under `browser`, check `client_cert` and `ca`"
        )
    return None


def _trouble(seen: str) -> Trouble:
    return Trouble(Symptom.ERROR_PAGE, seen, definite=True, needs_setting=True)
