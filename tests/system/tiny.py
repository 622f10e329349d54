"""Tiny random checkpoints, made by transformers and written in both file formats."""

import json
import shutil

import gguf
import numpy as np
import tokenizers
import torch
import transformers

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def byte_tokenizer(folder, *markers):
    """Single bytes, a space joined to each capital, and ChatML's markers."""
    pieces = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    merges = [("Ġ", chr(letter)) for letter in range(65, 91)]
    pieces += ["".join(pair) for pair in merges]
    model = tokenizers.models.BPE({piece: i for i, piece in enumerate(pieces)}, merges)
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>", *markers])
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": CHATML}))


def save(folder, family, tokenizer=None, dtype=torch.float32, shard="1GB", **settings):
    """Returns the model in float32, with the values that were saved."""
    sizes = {
        "vocab_size": 300,
        "hidden_size": 96,
        "intermediate_size": 160,
        "num_hidden_layers": 2,
        "num_attention_heads": 6,
        "num_key_value_heads": 2,
        "max_position_embeddings": 4096,
    }
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **{**sizes, **settings})
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    for name, values in model.named_parameters():  # fresh norms and biases would hide their absence
        values.data.normal_(1 if "norm" in name else 0, 0.3 if values.ndim == 1 else 0.12)
    model.to(dtype).save_pretrained(folder, max_shard_size=shard)
    if tokenizer is None:
        byte_tokenizer(folder)
    for name in ["tokenizer.json", "tokenizer_config.json"] if tokenizer else []:
        shutil.copy(tokenizer / name, folder)
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def save_encoder(folder, tokenizer, **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 100, "num_attention_heads": 4}
    config = transformers.BertConfig(num_hidden_layers=2, **{**sizes, **settings})
    model = transformers.BertModel(config).eval()
    for name, values in model.named_parameters():
        values.data.normal_(1 if "Norm.weight" in name else 0, 0.3 if values.ndim == 1 else 0.12)
    model.save_pretrained(folder)
    shutil.copy(tokenizer / "tokenizer.json", folder)
    return model


def add_byte_level_tokenizer(writer, folder, preset):
    source = json.loads((folder / "tokenizer.json").read_text())
    added = {token["content"]: token["id"] for token in source["added_tokens"]}
    ids = {**source["model"]["vocab"], **added}
    pieces = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(preset)
    writer.add_token_list(pieces)
    writer.add_token_types([3 if piece in added else 1 for piece in pieces])
    writer.add_token_merges(
        [m if isinstance(m, str) else " ".join(m) for m in source["model"]["merges"]]
    )


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def save_gguf(path, folder, model, weight_type="F32", declared=None, **splitting):
    config = model.config
    writer = gguf.GGUFWriter(path, config.model_type, **splitting)
    for key, value in (declared or {}).items():
        writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    head_dim = model.model.layers[0].self_attn.head_dim
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(head_dim)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(base := config.rope_parameters["rope_theta"])
    if config.rope_parameters["rope_type"] == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(config.rope_parameters["factor"])
    if config.rope_parameters["rope_type"] == "llama3":
        plain = base ** -(np.arange(0, head_dim, 2) / head_dim)
        divisors = plain / model.model.rotary_emb.inv_freq.numpy()
        writer.add_tensor("rope_freqs.weight", divisors.astype(np.float32))
    add_byte_level_tokenizer(writer, folder, "gpt-2")
    writer.add_chat_template(CHATML)

    architecture = next(k for k, name in gguf.MODEL_ARCH_NAMES.items() if name == config.model_type)
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    for name, tensor in model.named_parameters():
        values = tensor.detach().numpy()
        if "qwen" not in config.model_type and ("q_proj" in name or "k_proj" in name):
            halves = values.reshape(-1, 2, head_dim // 2, *values.shape[1:])
            values = halves.swapaxes(1, 2).reshape(values.shape)  # rotary pairs become neighbours
        stored = gguf.GGMLQuantizationType[weight_type if values.ndim == 2 else "F32"]
        own_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(own_name, gguf.quantize(values, stored), raw_dtype=stored)
    finish(writer)
