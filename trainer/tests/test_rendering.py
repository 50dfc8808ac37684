import json

import pytest
from support import TOOLS, call, chat, conversation, learnt_texts

from planwright_trainer.chat import Chat
from planwright_trainer.errors import BadInput
from planwright_trainer.samples import Turn, samples_of
from planwright_trainer.transcripts import Transcript


def rendered(chat, messages):
    """Each sample's whole text, and the parts of it that are in the loss."""
    samples = samples_of(Transcript(tools=TOOLS, messages=messages).turns(chat))
    return [
        (chat.tokenizer.decode(s.tokens), learnt_texts(chat.tokenizer, s.tokens, s.in_loss))
        for s in samples
    ]


def test_a_template_without_tools_gets_the_documented_rendering():
    first = (
        'First thought.<tool_call>{"name":"evaluate_candidate",'
        '"arguments":{"leading":{"left":"a","right":"b"}}}</tool_call><|im_end|>'
    )
    second = 'Second thought.<tool_call>{"name":"finish","arguments":{}}</tool_call><|im_end|>'
    whole = (
        "<|im_start|>system\nTune it.\n"
        'Call a tool as <tool_call>{"name":...,"arguments":{...}}</tool_call>. '
        "Tools: evaluate_candidate(leading, settings) finish()<|im_end|>\n"
        "<|im_start|>user\nSELECT 1<|im_end|>\n"
        f"<|im_start|>assistant\n{first}\n"
        "<|im_start|>user\nTwice as fast.<|im_end|>\n"
        f"<|im_start|>assistant\n{second}"
    )
    assert rendered(chat(), conversation()) == [(whole, [first, second])]


def test_a_saved_template_is_not_extended_twice():
    tokenizer = chat().tokenizer
    saved = tokenizer.chat_template
    assert Chat(tokenizer).tokenizer.chat_template == saved


def test_the_default_models_template_is_used_as_it_is():
    [(text, learnt)] = rendered(chat("qwen3_instruct_2507"), conversation())
    assert json.dumps(TOOLS[0]) in text
    assert "<tool_response>\nTwice as fast.\n</tool_response>" in text
    assert learnt[1] == (
        'Second thought.\n<tool_call>\n{"name": "finish", "arguments": {}}\n</tool_call><|im_end|>'
    )


def test_turns_are_unrolled_only_where_the_template_drops_reasoning():
    # Qwen3 keeps reasoning across tool replies, and drops it at the next message of the user.
    messages = conversation()
    [(_, learnt)] = rendered(chat("qwen3"), messages)
    assert [text.split("\n")[1] for text in learnt] == ["First thought.", "Second thought."]

    messages[3] = {"role": "user", "content": "Go on."}
    (_, [first]), (text, [second]) = rendered(chat("qwen3"), messages)
    assert first.startswith("<think>\nFirst thought.\n</think>")
    assert second.startswith("<think>\nSecond thought.\n</think>")
    assert "First thought." not in text and '"left": "a"' in text


def test_only_finish_is_shown_once_the_candidates_are_spent():
    messages = conversation()
    messages[3]["content"] += " No candidates left."
    (before, _), (after, [learnt]) = rendered(chat(), messages)
    assert "Tools: evaluate_candidate(" in before and "Tools: finish()<" in after
    assert learnt.startswith("Second thought.")


def test_a_turn_whose_prompt_was_rewritten_starts_a_sample():
    samples = samples_of([Turn([1], [2]), Turn([1, 2, 3], [4]), Turn([9, 2, 3, 4], [5])])
    assert [(s.tokens, s.in_loss) for s in samples] == [
        ([1, 2, 3, 4], [False, True, False, True]),
        ([9, 2, 3, 4, 5], [False, False, False, False, True]),
    ]


def test_calls_in_a_models_own_syntax_are_parsed():
    xml = chat("qwen3_coder")
    messages = [*conversation()[:2], call("evaluate_candidate", {"settings": {"jit": False}})]
    completion = xml.completion(messages, TOOLS)
    assert "<function=evaluate_candidate>" in xml.tokenizer.decode(completion)
    [parsed] = xml.message(xml.prompt(messages[:2], TOOLS), completion, TOOLS)["tool_calls"]
    assert parsed["function"] == messages[2]["tool_calls"][0]["function"]


def test_a_model_without_a_template_is_refused():
    tokenizer = chat().tokenizer
    tokenizer.chat_template = None
    with pytest.raises(BadInput, match="has no chat template"):
        Chat(tokenizer)
