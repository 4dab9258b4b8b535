"""Calls for help, failures and warnings, against stand-ins that hold each service to its format."""

import email
import email.policy
from urllib.parse import urlsplit

import pytest
from aiosmtpd.controller import Controller

from fixtures.chat_services import DISCORD, SLACK, TEAMS, chat_services
from fixtures.services import free_port
from fixtures.site import Site
from unstuck import webhook
from unstuck.core.errors import SetupError
from unstuck.options import Options

HOSTILE = "<!channel> @everyone <at>boss</at> [click](http://x.test) <http://x.test|here>"
LINK = "http://127.0.0.1:8787/t0k/#/run/r1"
NOTICE = webhook.Notice(
    "help", "Payroll needs a person", f"It says {HOSTILE}", ["word " * 900] * 9 + ["Answer."], "r1", LINK
)


@pytest.mark.parametrize("address", [SLACK, DISCORD, TEAMS], ids=["Slack", "Discord", "Teams"])
def test_a_chat_service_gets_its_own_format_and_page_text_mentions_nobody(address, tmp_path, monkeypatch):
    with chat_services(tmp_path) as (environment, messages):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        assert webhook.send(address, NOTICE) == ""
    ((host, path, text),) = messages
    assert (host, urlsplit(path).path.rstrip("/")) == (urlsplit(address).hostname, urlsplit(address).path)
    assert "sig=s3cr3t" in path or address != TEAMS
    assert all(each in text for each in ("Payroll needs a person", "Answer.", LINK)), text
    assert not any(each in text for each in ("<!channel>", "@everyone", "<at>", "](http://x", "<http"))


def test_an_email_has_the_title_as_its_subject():
    mails = []

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):
            mails.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
            return "250 OK"

    server = Controller(Mailbox(), hostname="127.0.0.1", port=free_port())
    server.start()
    try:
        assert not webhook.send(f"mailto://127.0.0.1:{server.port}?from=jobs@shop.test&to=ops@shop.test", NOTICE)
    finally:
        server.stop()
    ((recipients, mail),) = mails
    body = mail.get_body(("plain",)).get_content()
    assert (recipients, mail["Subject"]) == (["ops@shop.test"], "Payroll needs a person")
    assert HOSTILE in body and LINK in body and not mail.get_body(("html",))


def test_a_plain_webhook_gets_json_and_a_failure_is_reported_without_its_address():
    with Site({"POST /T0K3N": {"status": 500}}) as chat:
        assert webhook.send(f"{chat.url}/hook", NOTICE) == ""
        assert webhook.send(f"{chat.url}/T0K3N", NOTICE) == "500"
    call = chat.writes[0]
    assert set(call) == {"to", "text", "run", "link"} and call["text"].endswith(f"<{LINK}|Open the run>")
    assert call["text"].count("<") == 1 and "@everyone" not in call["text"]


@pytest.mark.parametrize("options", [{"webhook": "hooks.slack.com/x"}, {"notify": frozenset({"failures"})}])
def test_a_bad_address_or_kind_is_refused_before_the_run(options):
    with pytest.raises(SetupError):
        Options(**options)


def test_a_failure_is_sent_only_when_asked_for_and_then_nobody_is_waited_for(unstuck):
    with Site({"/": "Shop"}) as site, Site() as chat:
        task, hooks = unstuck.write(site, "[{stop: The list is empty}]"), f"{chat.url}/a {chat.url}/b"
        assert unstuck("run", task, "--webhook", hooks).returncode == 1 and not chat.writes
        task = unstuck.write(site, "[{expect: Paid, timeout: 0.3}]")
        assert unstuck("run", task, "--webhook", hooks, "--notify", "failure").returncode == 1
    assert [(each["to"], each["text"].startswith("task failed: step 1")) for each in chat.writes] == [
        ("a", True),
        ("b", True),
    ]
