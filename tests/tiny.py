"""Tiny, randomly initialised stand-ins for the pretrained models, built on disk with no network."""

from dataclasses import replace

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    BartConfig,
    BartForConditionalGeneration,
    BertConfig,
    BertModel,
    LlamaConfig,
    LlamaForCausalLM,
    PreTrainedTokenizerFast,
)

from kasdg.config import BART_SYSTEMS, BUILT_IN_STYLES, METHODS_FOR_ANY_STYLE, BackwardConfig, ModelConfig, bart_recipe
from kasdg.corpus.starter import starter_sentences
from kasdg.model.backward import BackwardModel
from kasdg.model.bart import BartModel
from kasdg.model.chat import Backbone, ChatModel
from kasdg.model.checkpoint import Checkpoint
from kasdg.model.hardware import FP32_CPU
from kasdg.training.banks import calibrate

VOCABULARY = 1500
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{{ '\n' }}{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant{{ '\n' }}{% endif %}"
)


def build_pretrained(root):
    """Returns the configs of a chat model and a backward model that name the stand-ins."""
    torch.manual_seed(0)
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer, bpe.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=["<pad>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    bpe.train_from_iterator(starter_sentences("plain")[:600], trainer)
    bpe.post_processor = processors.TemplateProcessing(
        "<|im_start|> $A <|im_end|>", special_tokens=[("<|im_start|>", 1), ("<|im_end|>", 2)]
    )
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=bpe,
        pad_token="<pad>",
        bos_token="<|im_start|>",
        eos_token="<|im_end|>",
        chat_template=TEMPLATE,
        model_input_names=["input_ids", "attention_mask"],
    )
    ids = {"vocab_size": VOCABULARY, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
    halves = {
        f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in [("layers", 2), ("ffn_dim", 32)]
    }
    networks = {
        "llama": LlamaForCausalLM(
            LlamaConfig(num_hidden_layers=4, num_key_value_heads=2, initializer_range=0.2, **sizes, **ids)
        ),
        "bert": BertModel(BertConfig(num_hidden_layers=1, **sizes, **ids)),
        "bart": BartForConditionalGeneration(BartConfig(d_model=32, init_std=0.2, **halves, **ids)),
    }
    for name, network in networks.items():
        network.save_pretrained(root / name)
        tokenizer.save_pretrained(root / name)
    chat = ModelConfig(
        str(root / "llama"),
        str(root / "bert"),
        encoder_layers=1,
        frozen_layers=2,
        block_every=1,
        style_width=16,
        style_heads=2,
        lora_rank=2,
        critic_layer=3,
    )
    return chat, BackwardConfig(str(root / "bart"), lora_rank=2)


def build_checkpoints(root, chat, backward):
    """The style blocks and the LoRA are given random weights, so that both affect the replies."""
    torch.manual_seed(0)
    backbone = Backbone(chat, FP32_CPU)
    backbone.adapt()
    model = ChatModel(backbone)
    calibrate(model, [starter_sentences(style)[:100] for style in ("formal", "informal", "holmes")])
    for name, tensor in model.tensors().items():
        if "lora_B" in name or "write" in name:
            tensor.normal_(std=0.3)
    Checkpoint(chat, {name: t.half() for name, t in model.tensors().items()}).save(root / "chat")
    for name in ("backward", "inverse"):
        Checkpoint(backward, BackwardModel(backward, FP32_CPU).tensors()).save(root / name)
    for system, method in BART_SYSTEMS.items():
        styles = [] if method in METHODS_FOR_ANY_STYLE else list(BUILT_IN_STYLES)
        shape = replace(bart_recipe(method, "default")[0], styles=styles, lora_rank=2, style_width=16)
        bart = BartModel(replace(shape, backbone=backward.backbone, retriever=chat.retriever), FP32_CPU)
        for name, tensor in bart.tensors().items():
            if "lora_B" in name or "write" in name or "added.embeddings" in name:
                tensor.normal_(std=0.3)
        Checkpoint(bart.config, bart.tensors()).save(root / system)
