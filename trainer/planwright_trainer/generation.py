"""Samples replies from a policy, many at a time."""

from collections.abc import Sequence

import torch
from transformers import GenerationConfig

from .model import Policy, uses_bfloat16
from .settings import Episodes


def generate(
    policy: Policy, prompts: Sequence[list[int]], episodes: Episodes, temperature: float
) -> list[list[int]]:
    """One completion a prompt, with its stop token unless cut off. Temperature 0 is greedy."""
    # The model's own top-k, top-p and penalty would sample from another policy than the loss sees.
    sampling = {"temperature": temperature, "top_k": 0, "top_p": 1.0} if temperature else {}
    config = GenerationConfig(
        max_new_tokens=episodes.max_reply_tokens,
        do_sample=temperature > 0,
        repetition_penalty=1.0,
        eos_token_id=sorted(policy.chat.stop_tokens),
        pad_token_id=policy.chat.tokenizer.pad_token_id,
        use_cache=True,
        **sampling,
    )
    by_length = sorted(range(len(prompts)), key=lambda at: len(prompts[at]))
    completions: dict[int, list[int]] = {}
    was_training = policy.model.training
    policy.model.eval()
    try:
        for first in range(0, len(prompts), episodes.side_by_side):
            batch = by_length[first : first + episodes.side_by_side]
            generated = _generate_batch(policy, [prompts[at] for at in batch], config)
            completions.update(zip(batch, generated, strict=True))
    finally:
        policy.model.train(was_training)
    return [completions[at] for at in range(len(prompts))]


def _generate_batch(
    policy: Policy, prompts: list[list[int]], config: GenerationConfig
) -> list[list[int]]:
    device = next(policy.model.parameters()).device
    width = max(map(len, prompts))
    tokens = [[config.pad_token_id] * (width - len(prompt)) + prompt for prompt in prompts]
    mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]
    with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, enabled=uses_bfloat16()):
        output = policy.model.generate(
            input_ids=torch.tensor(tokens, device=device),
            attention_mask=torch.tensor(mask, device=device),
            generation_config=config,
        )
    return [_through_first(policy.chat.stop_tokens, row) for row in output[:, width:].tolist()]


def _through_first(stops: set[int], tokens: list[int]) -> list[int]:
    return next((tokens[: at + 1] for at, token in enumerate(tokens) if token in stops), tokens)
