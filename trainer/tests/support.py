import json
from importlib.resources import files

from transformers import AutoTokenizer

from planwright_trainer.chat import Chat

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": f"About {name}.",
            "parameters": {
                "type": "object",
                "properties": {key: {"type": "object"} for key in arguments},
            },
        },
    }
    for name, arguments in [("evaluate_candidate", ["leading", "settings"]), ("finish", [])]
]


def chat(template=None):
    """The small model's tokenizer, with its own template or another that TRL ships."""
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    if template:
        tokenizer.chat_template = (files("trl") / f"chat_templates/{template}.jinja").read_text()
    return Chat(tokenizer)


def call(name, arguments, reasoning=None):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {
        "role": "assistant",
        "content": "",
        "reasoning_content": reasoning,
        "tool_calls": [{"id": "call_1", "type": "function", "function": function}],
    }


def conversation(question="SELECT 1"):
    return [
        {"role": "system", "content": "Tune it."},
        {"role": "user", "content": question},
        call("evaluate_candidate", {"leading": {"left": "a", "right": "b"}}, "First thought."),
        {"role": "tool", "tool_call_id": "call_1", "content": "Twice as fast."},
        call("finish", {}, "Second thought."),
    ]


def write_transcripts(file, conversations):
    file.write_text(
        "".join(json.dumps({"tools": TOOLS, "messages": c}) + "\n" for c in conversations)
    )
    return file


def learnt_texts(tokenizer, tokens, in_loss):
    """The text of each run of tokens that is in the loss."""
    runs = []
    for token, now, before in zip(tokens, in_loss, [False, *in_loss]):
        if now and not before:
            runs.append([])
        if now:
            runs[-1].append(token)
    return [tokenizer.decode(run) for run in runs]
