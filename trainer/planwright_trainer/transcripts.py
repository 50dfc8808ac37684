"""Reads what `planwright transcripts` prints."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from .chat import Chat
from .errors import BadInput
from .samples import Turn

_EXPORT_AGAIN = "pass a file that `planwright transcripts` printed"
# After a reply that says this, planwright offers `finish` alone.
_BUDGET_SPENT = "No candidates left"


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow")


class _Function(_Open):
    name: str
    arguments: str | dict[str, Any]


class _Call(_Open):
    function: _Function


class _Message(_Open):
    role: Literal["system", "user", "assistant", "tool"]
    content: str | None = None
    tool_calls: list[_Call] | None = None


class Transcript(BaseModel):
    tools: list[dict[str, Any]]
    messages: list[_Message]

    def turns(self, chat: Chat) -> Iterator[Turn]:
        messages = [message.model_dump() for message in self.messages]
        offered = self.tools
        for at, message in enumerate(messages):
            if message["role"] == "assistant":
                yield Turn(
                    chat.prompt(messages[:at], offered),
                    chat.completion(messages[: at + 1], offered),
                )
            elif message["role"] == "tool" and _BUDGET_SPENT in (message["content"] or ""):
                offered = [tool for tool in offered if tool["function"]["name"] == "finish"]


def read_transcripts(paths: Sequence[Path]) -> list[Transcript]:
    transcripts = []
    for path in paths:
        try:
            lines = path.read_bytes().split(b"\n")
        except OSError as error:
            raise BadInput(f"cannot read {path}: {error.strerror}", _EXPORT_AGAIN) from None
        transcripts += [
            _parse(line, f"{path}:{n}") for n, line in enumerate(lines, 1) if line.strip()
        ]
    if not transcripts:
        raise BadInput(
            f"no transcript in {', '.join(map(str, paths))}",
            "record more statements with `planwright record`, and export them again",
        )
    return transcripts


def _parse(line: bytes, place: str) -> Transcript:
    try:
        transcript = Transcript.model_validate_json(line)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "the line"
        raise BadInput(f"{place}: {field}: {first['msg']}", _EXPORT_AGAIN) from None
    roles = [message.role for message in transcript.messages]
    if "assistant" not in roles or roles[0] == "assistant":
        raise BadInput(f"{place}: no assistant's message answers a prompt", _EXPORT_AGAIN)
    return transcript
