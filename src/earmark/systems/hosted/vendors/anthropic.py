"""Anthropic's messages endpoint. It takes no audio, so it serves in cascades and as a grader."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from earmark.systems.base import CallError, Finish, GarbledError, Reply, Request
from earmark.systems.hosted.bases.chat import BlockedError, ChatService, ReplyDraft, conversation
from earmark.systems.hosted.bases.response_format import schema_for
from earmark.systems.hosted.sound import Sound
from earmark.systems.hosted.transport.failure import FailedResponse
from earmark.systems.hosted.transport.wire import count, find, need

_FINISH: dict[str, Finish] = {
    "max_tokens": "cut_short",
    "model_context_window_exceeded": "cut_short",
    "pause_turn": "cut_short",
    "refusal": "refusal",
}
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


@dataclass(eq=False, repr=False, kw_only=True)
class Anthropic(ChatService):
    provider = "anthropic"
    summary = "Anthropic's Claude models, text only: for cascades and grading"
    example = "anthropic:claude-haiku-5-5"
    key_variables = ("ANTHROPIC_API_KEY",)
    base_variable = "ANTHROPIC_BASE_URL"
    default_base = "https://api.anthropic.com"
    capacity = 0
    reserved = ("model", "messages", "stream", "max_tokens")
    hears = False

    api_version: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.longest = None
        # The current version refuses these for every model. The older takes them up to 4.6.
        samples = self.temperature is not None or {"top_p", "top_k"} & self.extra.keys()
        self._version = self.api_version or ("2023-06-01" if samples else "2026-10-21")

    def headers(self, key: str) -> Mapping[str, str]:
        return {"anthropic-version": self._version} | ({"x-api-key": key} if key else {})

    def settings(self) -> Mapping[str, Any]:
        return {**super().settings(), "api_version": self._version}

    def hopeless(self, failure: FailedResponse) -> bool:
        return failure.says(
            "authentication_error|billing_error|not_found_error|enforced_spend_limit_reached"
            "|API usage limits|credit balance is too low"
        )

    def diagnose(self, failure: FailedResponse) -> CallError:
        if failure.says("Output blocked by content filtering policy"):
            return BlockedError(self.describe(failure), failure.json)
        return super().diagnose(failure)

    async def call(self, request: Request, sounds: list[Sound]) -> Reply:
        body: dict[str, Any] = {
            "model": self.model,
            "max_tokens": self.max_tokens,
            "messages": [{"role": m.role, "content": m.text} for m in conversation(request)],
            "system": request.instructions or None,
            "temperature": self.temperature,
            "stream": request.timed or None,
        }
        if (schema := schema_for(request)) is not None:
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        return await self.converse(self.versioned("v1", "/messages"), body, sounds)

    def read(self, data: Any, draft: ReplyDraft) -> None:
        _begin(data, draft)
        for block in need(list, data, "content"):
            if find(str, block, "type") == "text":
                draft.add(find(str, block, "text"))
        _end(need(str, data, "stop_reason"), data, draft)

    def read_event(self, data: Any, draft: ReplyDraft) -> None:
        match find(str, data, "type"):
            case "message_start":
                _begin(find(dict, data, "message"), draft)
            case "content_block_delta":
                draft.add(find(str, data, "delta", "text"))
            case "message_delta" if reason := find(str, data, "delta", "stop_reason"):
                _end(reason, data, draft)


def _begin(message: Any, draft: ReplyDraft) -> None:
    draft.model = find(str, message, "model")
    tokens = sum(count(message, "usage", name) for name in _INPUT_COUNTS)
    draft.usage = replace(draft.usage, input_tokens=tokens)


def _end(reason: str, data: Any, draft: ReplyDraft) -> None:
    if reason == "schema_enforcement_failed":
        raise GarbledError("The service could not hold the reply to its schema.")
    draft.finish = _FINISH.get(reason, "stop")
    draft.usage = replace(draft.usage, output_tokens=count(data, "usage", "output_tokens"))
