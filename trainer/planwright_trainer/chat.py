"""Turns a conversation into a model's tokens, and the model's tokens back into a message."""

import json
from collections.abc import Sequence
from importlib.resources import files
from typing import Any, cast

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase
from trl.chat_template_utils import (
    add_response_schema,
    get_chat_template_end_of_turn_token_id,
    parse_response,
    supports_tool_calling,
)

from .errors import BadInput

# Both in the form of OpenAI's chat API.
Message = dict[str, Any]
Tool = dict[str, Any]

_ANOTHER_MODEL = "choose another instruction-tuned model with --model"
_PROBE_TOOLS: list[Tool] = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": "A probe.",
            "parameters": {"type": "object", "properties": {}},
        },
    }
    for name in ("called_probe", "offered_probe")
]
_PROBE: list[Message] = [
    {"role": "system", "content": "A probe."},
    {"role": "user", "content": "A probe."},
    {
        "role": "assistant",
        "content": "",
        "reasoning_content": "reasoning_probe",
        "tool_calls": [{"type": "function", "function": {"name": "called_probe", "arguments": {}}}],
    },
]


class Chat:
    """A tokenizer whose template renders tools. One that does not is extended, in place."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self.tokenizer = tokenizer
        if not tokenizer.chat_template:
            raise BadInput(f"{tokenizer.name_or_path} has no chat template", _ANOTHER_MODEL)
        tokenizer.chat_template = tokenizer.get_chat_template(tools=_PROBE_TOOLS)
        end_of_turn = get_chat_template_end_of_turn_token_id(tokenizer)
        self.stop_tokens = {t for t in (end_of_turn, tokenizer.eos_token_id) if isinstance(t, int)}
        if tokenizer.pad_token is None:
            tokenizer.pad_token = tokenizer.eos_token

        if not (supports_tool_calling(tokenizer) and "offered_probe" in self._probe()):
            prelude = files(__package__).joinpath("plain_tools.jinja").read_text(encoding="utf-8")
            tokenizer.chat_template = prelude + tokenizer.chat_template
        probe = self._probe()
        self._renders_reasoning = "reasoning_probe" in probe
        # planwright reads this form itself, and tells the model how to mend a broken call.
        self._calls_are_json = '<tool_call>{"name":"called_probe"' in "".join(probe.split())

    def prompt(self, messages: Sequence[Message], tools: Sequence[Tool]) -> list[int]:
        """What a server gives the model, for it to write the message that follows `messages`."""
        return self._encode(self._render(self._adapted(messages), tools, as_prompt=True))

    def completion(self, messages: Sequence[Message], tools: Sequence[Tool]) -> list[int]:
        """What the model must write to produce the last of `messages`, with its stop token."""
        adapted = self._adapted(messages)
        prompt = self._render(adapted[:-1], tools, as_prompt=True)
        whole = self._render(adapted, tools, as_prompt=False)
        if not whole.startswith(prompt):
            raise BadInput(
                "the chat template renders a reply that does not follow its own prompt",
                _ANOTHER_MODEL,
            )
        tokens = self._encode(whole[len(prompt) :])
        stops = [at for at, token in enumerate(tokens) if token in self.stop_tokens]
        return tokens[: stops[-1] + 1] if stops else tokens

    def message(self, prompt: list[int], completion: list[int], tools: Sequence[Tool]) -> Message:
        """The assistant's message that `completion` spells."""
        if self._calls_are_json:
            text = self.tokenizer.decode([t for t in completion if t not in self.stop_tokens])
            # Some templates open the reasoning themselves.
            opened = "</think>" in text and "<think>" not in text
            return {"role": "assistant", "content": f"<think>{text}" if opened else text}
        if getattr(self.tokenizer, "response_template", None) is None:
            try:
                add_response_schema(self.tokenizer)
            except ValueError:
                raise BadInput(
                    f"TRL cannot read the tool calls of {self.tokenizer.name_or_path}",
                    f"give its tokenizer a response_template, or {_ANOTHER_MODEL}",
                ) from None
        message = parse_response(self.tokenizer, completion, prompt, list(tools))
        for call in message.get("tool_calls") or []:
            call["function"]["arguments"] = json.dumps(call["function"]["arguments"])
        return message

    def _adapted(self, messages: Sequence[Message]) -> list[Message]:
        adapted = []
        for original in messages:
            message = {key: value for key, value in original.items() if value is not None}
            message.setdefault("content", "")
            if not self._renders_reasoning and (reasoning := message.pop("reasoning_content", "")):
                message["content"] = f"{reasoning}\n{message['content']}".strip()
            if calls := message.pop("tool_calls", None):
                message["tool_calls"] = [_with_parsed_arguments(call) for call in calls]
            adapted.append(message)
        return adapted

    def _probe(self) -> str:
        return self._render(_PROBE, _PROBE_TOOLS, as_prompt=False)

    def _render(self, messages: list[Message], tools: Sequence[Tool], *, as_prompt: bool) -> str:
        try:
            text = self.tokenizer.apply_chat_template(
                messages, tools=list(tools), add_generation_prompt=as_prompt, tokenize=False
            )
        except TemplateError as error:
            raise BadInput(f"the chat template refused: {error}", _ANOTHER_MODEL) from None
        return cast(str, text)

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))


def _with_parsed_arguments(call: dict[str, Any]) -> dict[str, Any]:
    """Templates take arguments as an object. Ones that spell no object are left out."""
    arguments = call["function"]["arguments"]
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except ValueError:
            arguments = None
    arguments = arguments if isinstance(arguments, dict) else {}
    return {**call, "function": {**call["function"], "arguments": arguments}}
