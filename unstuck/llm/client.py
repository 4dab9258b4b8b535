"""Requests JSON replies, within budgets, from endpoints that may support only part of the OpenAI API."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from unstuck.core.errors import SetupError
from unstuck.core.policy import Policy
from unstuck.core.redaction import Redactor
from unstuck.core.safety.replies import seconds_to_wait

if TYPE_CHECKING:
    from openai import AsyncOpenAI

SETTING = "UNSTUCK_MODEL"
_TRIES = 4
_REPLY_TOKENS = 400
# The options to drop when a request is refused, in this order unless the error names one.
_OPTIONAL = ("logprobs", "max_completion_tokens", "temperature", "response_format")
_FIXES = {
    401: "Check OPENAI_API_KEY.",
    403: f"Check that OPENAI_API_KEY may use the model in {SETTING}.",
    404: f"Check the name in {SETTING}, and that OPENAI_BASE_URL ends as the endpoint expects, often in /v1.",
}
# A reasoning model that uses up its tokens before it writes a word may answer 400, and not a cut reply.
_OUT_OF_TOKENS = re.compile(r"output limit was reached|higher max_(completion_)?tokens")
_CUT_SHORT = {"choices": [{"message": {}, "finish_reason": "length"}]}
_JSON_TYPES: Mapping[str, type | tuple[type, ...]] = {
    "string": str,
    "integer": int,
    "number": (int, float),
    "boolean": bool,
}


class ModelUnavailable(Exception):
    """The model gave no usable reply, or its budget is spent."""


class ModelMisconfigured(ModelUnavailable):
    """Its name, key or address is wrong, so no answer of a person would help."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}. {fix}")
        self.error = SetupError(cause, fix)


@dataclass(frozen=True, slots=True)
class Reply:
    data: dict[str, Any]
    # For each token, the log-probabilities of the top alternatives. Empty if the endpoint returns none.
    logprobs: tuple[tuple[float, ...], ...] = ()


def configured_model() -> str:
    if (name := os.environ.get(SETTING, "").strip()) and not find_spec("openai"):
        raise SetupError(f"{SETTING} is set, and the llm extra is not installed", "Run: pip install 'unstuck[llm]'")
    return name


class Model:
    def __init__(self, name: str, policy: Policy, redactor: Redactor, report: Callable[[str], None]) -> None:
        self.name, self._policy, self._redactor, self._report = name, policy, redactor, report
        self.vision = os.environ.get("UNSTUCK_VISION_MODEL", "").strip()
        self.usage: dict[str, Any] = {
            "model": name,
            "calls": 0,
            "prompt_tokens": 0,
            "completion_tokens": 0,
            "seconds": 0.0,
        }
        # The options that each model has refused.
        self._unsupported: dict[str, set[str]] = {}
        # Grows when a reply is cut short, because reasoning tokens count against it.
        self._reply_tokens = _REPLY_TOKENS
        self._client: AsyncOpenAI | None = None
        self._has_answered = False
        if len(key := os.environ.get("OPENAI_API_KEY", "")) > 12:
            redactor.add(key)

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def ask(
        self, rules: str, question: str, fields: Mapping[str, Any], *, sample: bool = False, picture: str = ""
    ) -> Reply:
        """`fields` are the JSON Schemas of the reply's keys. A `picture` is a data URL, for the vision model."""
        schema = {"type": "object", "properties": dict(fields), "required": list(fields), "additionalProperties": False}
        # An endpoint may ignore `response_format`, so the prompt has the schema too.
        rules, question = self._redactor.clean(
            [f"{rules}\nReply with one JSON object of this schema: {json.dumps(schema)}", question]
        )
        content = (
            [{"type": "text", "text": question}, {"type": "image_url", "image_url": {"url": picture}}]
            if picture
            else question
        )
        messages: list[dict[str, Any]] = [{"role": "system", "content": rules}, {"role": "user", "content": content}]
        limit, problem = self._reply_tokens, ""
        for _ in range(_TRIES):
            choice = await self._complete(self.vision if picture else self.name, messages, schema, limit, sample=sample)
            message = choice.get("message") or {}
            if message.get("refusal") or choice.get("finish_reason") == "content_filter":
                raise ModelUnavailable(
                    f"the model refused: {str(message.get('refusal') or 'its filter stopped the reply')[:200]}"
                )
            if isinstance(data := _parsed(_text_of(message.get("content")), fields), dict):
                self._reply_tokens = limit
                return Reply(data, _logprobs(choice))
            is_cut = choice.get("finish_reason") == "length"
            limit, problem = limit * (4 if is_cut else 1), "was cut short" if is_cut else data
            self._report(f"the model's reply {problem}; retrying")
            messages[0] = {
                "role": "system",
                "content": f"{rules}\nYour last reply {problem}. Give only the JSON, and be brief.",
            }
        raise ModelUnavailable(f"the model's reply {problem}, {_TRIES} times in a row")

    async def embed(self, model: str, texts: list[str]) -> list[list[float]]:
        reply = await self._send(
            lambda client: client.embeddings.create(
                model=model, input=self._redactor.clean(texts), encoding_format="float"
            )
        )
        with contextlib.suppress(KeyError, TypeError, ValueError):
            if len(vectors := [[float(x) for x in each["embedding"]] for each in reply["data"]]) == len(texts):
                return vectors
        raise ModelUnavailable("the endpoint's embeddings could not be read")

    async def _complete(
        self, model: str, messages: list[Any], schema: Any, limit: int, *, sample: bool
    ) -> dict[str, Any]:
        unsupported = set(self._unsupported.get(model, ()))

        def request(client: AsyncOpenAI) -> Any:
            options: dict[str, Any] = {
                "logprobs": True,
                "max_completion_tokens": limit,
                "temperature": 1.0 if sample else 0.0,
                "response_format": {
                    "type": "json_schema",
                    "json_schema": {"name": "reply", "strict": True, "schema": schema},
                },
            }
            options = {name: value for name, value in options.items() if name not in unsupported}
            options |= {"top_logprobs": 5} if "logprobs" in options else {}
            options |= {} if "max_completion_tokens" in options else {"max_tokens": limit}
            return client.chat.completions.create(model=model, messages=messages, **options)

        choices = (await self._send(request, unsupported)).get("choices")
        self._unsupported[model] = unsupported
        first = choices[0] if isinstance(choices, list) and choices else None
        return first if isinstance(first, dict) and isinstance(first.get("message"), dict) else {}

    async def _send(self, request: Callable[[AsyncOpenAI], Any], unsupported: set[str] | None = None) -> dict[str, Any]:
        """Sends with retries. An option that the endpoint seems to refuse is added to `unsupported` first."""
        import openai

        # A local server needs no key, but the package requires one. We retry ourselves, to count each call.
        self._client = self._client or openai.AsyncOpenAI(
            api_key=os.environ.get("OPENAI_API_KEY") or "none", max_retries=0
        )
        failures = 0
        while True:
            seconds, began, pause = self._seconds_allowed(), time.monotonic(), 0.5 * 2**failures
            self.usage["calls"] += 1
            try:
                return self._count_usage(await asyncio.wait_for(request(self._client), seconds))
            except (TimeoutError, openai.APITimeoutError):
                problem = f"gave no reply in {seconds:.0f} s"
            except (openai.APIConnectionError, openai.APIResponseValidationError, ValueError):
                problem = "could not be reached, or did not answer in JSON"
                if failures + 1 >= _TRIES and not self._has_answered:
                    raise ModelMisconfigured(f"the model's endpoint {problem}", "Check OPENAI_BASE_URL.") from None
            except openai.APIStatusError as error:
                problem = self._redactor.clean(f"answered {error.status_code}: {error.message}")[:240]
                self._has_answered = True
                if _OUT_OF_TOKENS.search(error.message):
                    return _CUT_SHORT
                if unsupported is not None and (
                    option := _refused_option(error.message, error.status_code, unsupported)
                ):
                    unsupported.add(option)
                    continue
                self._raise_if_lasting(error.status_code, f"the model's endpoint {problem}")
                retry_after = seconds_to_wait(error.response.headers.get("retry-after"))
                pause = pause if retry_after is None else retry_after
            finally:
                self.usage["seconds"] = round(self.usage["seconds"] + time.monotonic() - began, 3)
            if (failures := failures + 1) >= _TRIES or pause > self._seconds_allowed():
                raise ModelUnavailable(f"the model's endpoint {problem}")
            self._report(f"the model's endpoint {problem}; retrying in {pause:g} s")
            await asyncio.sleep(pause)
            self.usage["seconds"] += pause

    def _raise_if_lasting(self, status: int, cause: str) -> None:
        # Some gateways answer 400 for a model that they do not know.
        is_unknown = status == 400 and re.search(r"(invalid|unknown) model|model.*not (found|exist)", cause, re.I)
        if fix := _FIXES.get(404 if is_unknown else status):
            raise ModelMisconfigured(cause, fix) from None
        if status not in (408, 409, 429) and status < 500:
            raise ModelUnavailable(cause) from None

    def _seconds_allowed(self) -> float:
        usage, policy = self.usage, self._policy
        spent = {
            "calls": usage["calls"],
            "tokens": usage["prompt_tokens"] + usage["completion_tokens"],
            "seconds": usage["seconds"],
        }
        for name, amount in spent.items():
            if amount >= (budget := getattr(policy, f"model_{name}")):
                raise ModelUnavailable(
                    f"the model's budget of {budget:g} {name} is spent; `model_{name}` in the policy sets it"
                )
        return float(min(policy.model_timeout, policy.model_seconds - usage["seconds"]))

    def _count_usage(self, reply: Any) -> dict[str, Any]:
        if not hasattr(reply, "to_dict"):
            raise ValueError(reply)
        data: dict[str, Any] = reply.to_dict(warnings=False)
        self._has_answered = True
        for name in ("prompt_tokens", "completion_tokens"):
            count = data["usage"].get(name) if isinstance(data.get("usage"), dict) else None
            self.usage[name] += count if isinstance(count, int) else 0
        return data


def _refused_option(refusal: str, status: int, unsupported: set[str]) -> str:
    left = [each for each in _OPTIONAL if each not in unsupported] if status in (400, 403, 422) else []
    named = [each for each in left if each in refusal or (each == "response_format" and "json_schema" in refusal)]
    guessed = [] if status == 403 or "context" in refusal else left
    return next(iter(named or guessed), "")


def _text_of(content: object) -> str:
    """Some endpoints give a list of parts, with the model's reasoning in parts of another type."""
    if not isinstance(content, list):
        return str(content or "")
    return "".join(
        str(each.get("text", "")) for each in content if isinstance(each, dict) and each.get("type") == "text"
    )


def _parsed(text: str, fields: Mapping[str, Any]) -> dict[str, Any] | str:
    """The JSON object in the text, ignoring prose or a code fence around it. Otherwise what is wrong with it."""
    text = text.rpartition("</think>")[2]
    try:
        data = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        return "was not JSON"
    for name, schema in fields.items():
        value = data.get(name)
        is_typed = isinstance(value, _JSON_TYPES[schema["type"]]) and isinstance(value, bool) == (
            schema["type"] == "boolean"
        )
        if not is_typed or value not in schema.get("enum", [value]) or value != value:
            return f"had no valid `{name}`"
    return {name: data[name] for name in fields}


def _logprobs(choice: dict[str, Any]) -> tuple[tuple[float, ...], ...]:
    with contextlib.suppress(KeyError, TypeError, ValueError):
        alternatives = (
            tuple(float(each["logprob"]) for each in token["top_logprobs"]) for token in choice["logprobs"]["content"]
        )
        return tuple(filter(None, alternatives))
    return ()
