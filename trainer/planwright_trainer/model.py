"""Loads a base model with a LoRA adapter on it: a new one, or one to train further."""

import json
from dataclasses import dataclass
from pathlib import Path

import torch
import trl.trainer.utils
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from .chat import Chat
from .errors import BadInput
from .settings import DEFAULT_MODEL, DEFAULT_RANK, Start


@dataclass(frozen=True)
class Policy:
    model: PeftModel
    chat: Chat

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(str(folder))
        self.chat.tokenizer.save_pretrained(folder)


def uses_bfloat16() -> bool:
    """Only where the hardware has it: emulated, it is many times slower than float32."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def load_policy(start: Start) -> Policy:
    name = _base_of(start)
    if Path(name).is_dir():
        # The adapter records this name, and may be used from another folder.
        name = str(Path(name).resolve())
    try:
        tokenizer = AutoTokenizer.from_pretrained(start.adapter or name)
        base = AutoModelForCausalLM.from_pretrained(
            name,
            dtype=torch.bfloat16 if uses_bfloat16() else torch.float32,
            device_map="cuda:0" if torch.cuda.is_available() else "cpu",
        )
    except (OSError, ValueError) as error:
        raise BadInput(
            f"cannot load {name}: {str(error).splitlines()[0]}",
            "give --model a Hugging Face name that this machine can reach, or a model's folder",
        ) from None

    if start.adapter:
        model = PeftModel.from_pretrained(base, start.adapter, is_trainable=True)
    else:
        rank = start.rank or DEFAULT_RANK
        lora = LoraConfig(
            task_type="CAUSAL_LM", r=rank, lora_alpha=2 * rank, target_modules="all-linear"
        )
        model = get_peft_model(base, lora)
        assert isinstance(model, PeftModel)
    _score_only_labelled_positions()
    return Policy(model, Chat(tokenizer))


def _base_of(start: Start) -> str:
    if start.adapter is None:
        return start.model or DEFAULT_MODEL
    if start.rank is not None:
        raise BadInput("an adapter keeps the rank that it was made with", "leave --rank out")
    try:
        config = json.loads((start.adapter / "adapter_config.json").read_text(encoding="utf-8"))
    except (OSError, ValueError):
        raise BadInput(
            f"{start.adapter} has no readable adapter_config.json",
            "give --adapter the adapter/ folder of an earlier run",
        ) from None
    return start.model or str(config["base_model_name_or_path"])


def _score_only_labelled_positions() -> None:
    # Off a GPU, TRL projects every position onto the vocabulary, though most are prompt. In this
    # module the function only decides that; the kernels ask their own copy.
    vars(trl.trainer.utils)["_use_triton"] = lambda device: True
