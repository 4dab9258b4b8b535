"""What endpoints really answer, against a server that stands in for one."""

import asyncio

import pytest

from fixtures.services import free_port
from fixtures.site import Site
from unstuck.core.policy import load_policy
from unstuck.core.redaction import Redactor
from unstuck.llm.client import Model, ModelMisconfigured


def ask(monkeypatch, url):
    async def main():
        model = Model("any", load_policy(None), Redactor(), lambda said: None)
        try:
            return (await model.ask("Be brief.", "Is it so?", {"so": {"type": "boolean"}})).data
        finally:
            await model.close()

    monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
    return asyncio.run(main())


def refusal(status, message):
    return {"status": status, "json": {"error": {"message": message}}}


def test_a_model_that_thinks_long_gets_more_tokens_and_may_answer_in_parts(monkeypatch):
    asked, parts = [], [{"type": "thinking", "text": '{"so": false}'}, {"type": "text", "text": '{"so": true}'}]

    def complete(request):
        asked.append(request.fields)
        if int(request.fields["max_completion_tokens"]) < 2000:
            return refusal(400, "Could not finish the message because max_tokens or model output limit was reached.")
        return {"json": {"choices": [{"message": {"content": parts}}]}}

    with Site({"POST /v1/chat/completions": complete}) as site:
        assert ask(monkeypatch, site.url) == {"so": True}
    assert len(asked) == 3 and set(asked[0]) == set(asked[2])


@pytest.mark.parametrize(
    ("reply", "fix"),
    [
        (refusal(401, "Bad key"), "OPENAI_API_KEY"),
        (refusal(404, "No such route"), "/v1"),
        (refusal(400, "Invalid model name passed in"), "UNSTUCK_MODEL"),
    ],
)
def test_a_wrong_key_or_name_is_a_fault_of_the_set_up(monkeypatch, reply, fix):
    with Site({"POST /v1/chat/completions": reply}) as site, pytest.raises(ModelMisconfigured, match=fix):
        ask(monkeypatch, site.url)


def test_so_is_an_address_that_has_never_answered(monkeypatch):
    monkeypatch.setattr("unstuck.llm.client._TRIES", 1)
    with pytest.raises(ModelMisconfigured, match="OPENAI_BASE_URL"):
        ask(monkeypatch, f"http://127.0.0.1:{free_port()}")
