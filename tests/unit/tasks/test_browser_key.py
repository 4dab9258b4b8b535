from pathlib import Path

import pytest

from unstuck.core.errors import TaskError
from unstuck.job.preparation import prepare
from unstuck.options import Options
from unstuck.tasks.browser_settings import resolve_browser

SECRET = "p@ss:w/rd 9"


@pytest.fixture
def prepared(load):
    def prepare_with(settings, **changes):
        Path("notes.txt").write_text("no certificate")
        steps = '[{for_each: [a], steps: [{goto: "https://api.test/${item}"}, {goto: /list}]}]'
        task = load(f"start: https://shop.test/\nsecrets: [KEY]\nbrowser: {{{settings}}}\nsteps: {steps}")
        return prepare(task, Options({"KEY": SECRET}, browser=changes))

    return prepare_with


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("proxy: 'ftp://p.test'", "`proxy` is not an address"),
        ("cdp: '9222'", "`cdp` is not an address"),
        ("http_auth: ada", "no colon"),
        ("headers: {Host: x}", "`Host` cannot be sent"),
        ('headers: {X-Key: "${KEY}\\nX-More: 1"}', "`X-Key` cannot be sent"),
        ('headers: {X-Key: "${KYE}"}', "not defined"),
        ("ca: missing.pem", "missing.pem"),
        ("ca: notes.txt", "no certificate of an authority"),
        ("client_key: notes.txt", "no `client_cert`"),
        ("proxy: 'socks5://a:b@p.test:1'", "SOCKS"),
    ],
)
def test_a_bad_setting_is_named_before_the_browser_starts(prepared, settings, words):
    with pytest.raises(TaskError) as raised:
        prepared(settings)
    assert words in str(raised.value) and SECRET not in str(raised.value)


def test_flags_override_the_task_and_logins_become_secrets(prepared):
    settings = 'locale: de-DE, proxy: "http://bo:${KEY}@p.test:3128", headers: {A: 1}, origins: https://cdn.test/x'
    job = prepared(settings, locale="fr-FR", headers={"B": "2"}, http_auth="ada:hunter22")
    found = resolve_browser(job.task, job.names)
    assert (found.locale, found.proxy, found.proxy_auth) == ("fr-FR", "http://p.test:3128", f"bo:{SECRET}")
    assert dict(found.headers) == {"A": "1", "B": "2"} and job.redactor.holds_secret("it is hunter22")
    assert found.origins == ("https://shop.test", "https://api.test", "https://cdn.test")
