"""Tiny random Qwen3.5, Gemma 4 and DiffusionGemma checkpoints, in both file formats."""

import json
import re

import gguf
import numpy as np
import pytest
import tiny
import tokenizers
import torch
import transformers

GEMMA_MARKERS = "<pad> <eos> <bos> <unk> <mask> <|channel> <channel|> <|turn> <turn|>".split()
GEMMA_TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}"
    "<|turn>{{ 'model' if m.role == 'assistant' else m.role }}\n{{ m.content | trim }}<turn|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|turn>model\n{% endif %}"
)
COMMON = {
    "vocab_size": 512,
    "hidden_size": 96,
    "intermediate_size": 160,
    "max_position_embeddings": 4096,
}
QWEN = {
    **COMMON,
    "num_hidden_layers": 5,
    "layer_types": ["linear_attention"] * 2 + ["full_attention"] + ["linear_attention"] * 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 6,
    "linear_key_head_dim": 24,
    "linear_value_head_dim": 80,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 1e7,
        "partial_rotary_factor": 0.25,
        "mrope_section": [2, 1, 1],
    },
}
GEMMA = {
    **COMMON,
    "num_hidden_layers": 5,
    "layer_types": ["sliding_attention", "full_attention"]
    + ["sliding_attention"] * 2
    + ["full_attention"],
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "global_head_dim": 48,
    "sliding_window": 70,
}
E2B = {
    "final_logit_softcapping": 3.0,
    "num_kv_shared_layers": 2,
    "use_double_wide_mlp": True,
    "hidden_size_per_layer_input": 32,
    "vocab_size_per_layer_input": 512,
}
EXPERTS = {
    "num_experts": 6,
    "top_k_experts": 3,
    "moe_intermediate_size": 96,
    "num_global_key_value_heads": 1,
}
A4B = {
    **EXPERTS,
    "final_logit_softcapping": 30.0,
    "enable_moe_block": True,
    "attention_k_eq_v": True,
    "hidden_size_per_layer_input": 0,
}
VISION = {
    "hidden_size": 48,
    "intermediate_size": 80,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 24,
    "position_embedding_size": 900,
}
AUDIO = {
    "hidden_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "subsampling_conv_channels": [128, 8],
    "attention_logit_cap": 50.0,
    "output_proj_dims": 72,
}
QWEN_VISION = {
    "depth": 2,
    "hidden_size": 48,
    "intermediate_size": 80,
    "num_heads": 3,
    "out_hidden_size": 96,
    "num_position_embeddings": 49,
}
GEMMA_MEDIA = ["<|image>", "<image|>", "<|audio>", "<audio|>"]
PLACEHOLDERS = {"image_token_id": 500, "video_token_id": 501}
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 10))]


def conditioned(family, settings):
    """Settings under which a small rounding cannot have a large effect, as it can in random models.

    All experts are chosen, so that no close vote turns. The delta rule's output can be nearly zero,
    and its norm would blow the rounding up with it, but for a larger epsilon and fewer layers.
    """
    if family.startswith("qwen"):
        layers = ["linear_attention", "full_attention", "linear_attention"]
        return settings | {"rms_norm_eps": 0.1, "num_hidden_layers": 3, "layer_types": layers}
    return settings | (
        {"top_k_experts": settings["num_experts"]} if "num_experts" in settings else {}
    )


def gemma_tokenizer(folder):
    """Characters, byte fallback and a few words, set up as Gemma's own tokenizer.json is."""
    merges = [("▁", chr(letter)) for letter in range(65, 91)]
    merges += [("y", "e"), ("ye", "s"), ("n", "o"), ("▁", "yes"), ("▁", "no"), ("\n", "\n")]
    pieces = GEMMA_MARKERS + [f"<0x{byte:02X}>" for byte in range(256)]
    pieces += [
        "▁",
        "\n",
        *map(chr, range(33, 127)),
        *("".join(pair) for pair in merges),
        *GEMMA_MEDIA,
    ]
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.BPE(vocabulary, merges, unk_token="<unk>", byte_fallback=True)
    )
    tokenizer.normalizer = tokenizers.normalizers.Replace(" ", "▁")
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Split(" ", "merged_with_previous")
    tokenizer.add_special_tokens(GEMMA_MARKERS + GEMMA_MEDIA)
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"chat_template": GEMMA_TEMPLATE, "bos_token": "<bos>", "eos_token": "<eos>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def randomise(model):
    """Fresh norms and scalars are 1, and would hide their own absence."""
    for name, values in [*model.named_parameters(), *model.named_buffers()]:
        if name.endswith(("_min", "_max")):
            values.data.uniform_(0.8, 2).mul_(-1 if name.endswith("min") else 1)
        elif name.endswith(("std_bias", "per_dim_scale")):
            values.data.normal_()
        elif name.endswith(("scale", "scalar")) and "embed_scale" not in name:
            values.data.uniform_(0.6, 1.4)
        elif isinstance(values, torch.nn.Parameter):
            gain = (
                "norm" in name
                and "bias" not in name
                and ("qwen" not in model.config.model_type or re.search("linear_attn|visual", name))
            )
            sharp = re.search("[qk]_norm", name) and gain  # Gemma does not scale its scores
            spread = 0.5 if "conv1d" in name else 0.2 if values.ndim == 1 else 0.1
            values.data.normal_(
                0.5 if sharp else 1 if gain else -2 if "A_log" in name else 0, spread
            )


def save(folder, family, vision=None, audio=AUDIO, seed=0, **settings):
    """`family` is qwen3_5, gemma4 or diffusion_gemma, as released, or the first two with _text."""
    torch.manual_seed(seed)
    text = {**(QWEN if family.startswith("qwen") else GEMMA), **settings}
    if family.endswith("_text"):
        config = transformers.AutoConfig.for_model(family, **text)
        model = transformers.AutoModelForCausalLM.from_config(config)
    elif family == "qwen3_5":
        config = transformers.Qwen3_5Config(
            text_config=text,
            vision_config=vision or QWEN_VISION,
            **PLACEHOLDERS,
            tie_word_embeddings=text.get("tie_word_embeddings", False),
        )
        model = transformers.Qwen3_5ForConditionalGeneration(config)
    elif family == "gemma4":
        model = transformers.Gemma4ForConditionalGeneration(
            transformers.Gemma4Config(
                text_config=text,
                vision_config=vision or VISION | {"use_clipped_linears": True},
                audio_config=audio,
                audio_token_id=502,
                **PLACEHOLDERS,
            )
        )
    else:
        config = transformers.DiffusionGemmaConfig(
            text_config=text,
            vision_config=vision or VISION | {"standardize": True},
            canvas_length=48,
            image_token_id=500,
        )
        model = transformers.DiffusionGemmaForBlockDiffusion(config)
    randomise(model.eval())
    model.save_pretrained(folder)
    if family.startswith("qwen"):
        tiny.byte_tokenizer(folder, "<|vision_start|>", "<|vision_end|>")
    else:
        gemma_tokenizer(folder)
    return model


def text_tensors(model):
    """By their names within the text model."""
    tensors = {}
    for name, values in model.state_dict().items():
        if found := re.fullmatch(
            r"model\.encoder\.language_model\.(layers\.\d+\.)layer_scalar", name
        ):
            tensors[found[1] + "encoder_scalar"] = values.numpy()
        elif not re.search(r"encoder\.|visual|vision|audio", name):
            tensors[re.sub(r"^model\.(language_model\.|decoder\.)?", "", name)] = values.numpy()
    if model.config.tie_word_embeddings:
        del tensors["lm_head.weight"]
    return tensors


# What llama.cpp calls each module, as "theirs=ours".
SHARED_NAMES = """embed_tokens=token_embd norm=output_norm lm_head=output input_layernorm=attn_norm
self_attn.q_proj=attn_q self_attn.k_proj=attn_k self_attn.v_proj=attn_v self_attn.o_proj=attn_output
self_attn.q_norm=attn_q_norm self_attn.k_norm=attn_k_norm mlp.gate_proj=ffn_gate mlp.up_proj=ffn_up
mlp.down_proj=ffn_down post_attention_layernorm=post_attention_norm linear_attn.in_proj_qkv=attn_qkv
linear_attn.in_proj_z=attn_gate linear_attn.out_proj=ssm_out linear_attn.in_proj_a=ssm_alpha
linear_attn.in_proj_b=ssm_beta linear_attn.dt_bias=ssm_dt.bias linear_attn.A_log=ssm_a
linear_attn.conv1d=ssm_conv1d linear_attn.norm=ssm_norm pre_feedforward_layernorm=ffn_norm
pre_feedforward_layernorm_2=pre_ffw_norm_2 post_feedforward_layernorm=post_ffw_norm
post_feedforward_layernorm_1=post_ffw_norm_1 post_feedforward_layernorm_2=post_ffw_norm_2
router.proj=ffn_gate_inp router.scale=ffn_gate_inp.scale router.per_expert_scale=ffn_down_exps.scale
experts.gate_up_proj=ffn_gate_up_exps.weight experts.down_proj=ffn_down_exps.weight
layer_scalar=layer_output_scale.weight encoder_scalar=enc_layer_output_scale.weight
embed_tokens_per_layer=per_layer_token_embd per_layer_model_projection=per_layer_model_proj
per_layer_projection_norm=per_layer_proj_norm per_layer_input_gate=inp_gate
per_layer_projection=proj post_per_layer_input_norm=post_norm
self_conditioning.pre_norm=self_cond_pre_norm self_conditioning.gate_proj=self_cond_gate
self_conditioning.up_proj=self_cond_up self_conditioning.down_proj=self_cond_down"""
NAMES = dict(pair.split("=") for pair in SHARED_NAMES.split())


def gguf_name(name):
    layer, module, suffix = re.fullmatch(r"(?:layers\.(\d+)\.)?(.*?)(\.weight)?", name).groups()
    return (f"blk.{layer}." if layer else "") + NAMES[module] + (suffix or "")


def as_qwen35_gguf(name, values, c):
    """Adds the 1 to norms, and lists the value heads by their place in their group first."""
    keys = 2 * c.linear_num_key_heads * c.linear_key_head_dim

    def tiled(rows):
        groups = rows.reshape(
            c.linear_num_key_heads, c.linear_num_value_heads // c.linear_num_key_heads, -1
        )
        return groups.swapaxes(0, 1).reshape(rows.shape)

    if "linear_attn" not in name:
        return values + 1 if "norm" in name else values
    if re.search("qkv|conv1d", name):
        values = values.reshape(len(values), -1)
        return np.concatenate([values[:keys], tiled(values[keys:])])
    if "out_proj" in name:
        return tiled(values.T).T
    return values if "norm" in name else tiled(-np.exp(values) if "A_log" in name else values)


def add_qwen35_settings(writer, c):
    writer.add_feed_forward_length(c.intermediate_size)
    writer.add_head_count_kv(c.num_key_value_heads)
    writer.add_key_length(c.head_dim)
    writer.add_rope_freq_base(c.rope_parameters["rope_theta"])
    writer.add_rope_dimension_count(c.head_dim // 4)
    writer.add_rope_dimension_sections([*c.rope_parameters["mrope_section"], 0])
    writer.add_ssm_conv_kernel(c.linear_conv_kernel_dim)
    writer.add_ssm_state_size(c.linear_key_head_dim)
    writer.add_ssm_group_count(c.linear_num_key_heads)
    writer.add_ssm_time_step_rank(c.linear_num_value_heads)
    writer.add_ssm_inner_size(c.linear_num_value_heads * c.linear_value_head_dim)


def add_gemma_settings(writer, c, folder):
    writer.add_sliding_window(c.sliding_window)
    writer.add_sliding_window_pattern([kind == "sliding_attention" for kind in c.layer_types])
    writer.add_shared_kv_layers(getattr(c, "num_kv_shared_layers", 0))
    writer.add_embedding_length_per_layer_input(getattr(c, "hidden_size_per_layer_input", 0))
    writer.add_final_logit_softcapping(c.final_logit_softcapping)
    if c.num_experts:
        writer.add_expert_used_count(c.top_k_experts)
        writer.add_expert_feed_forward_length(c.moe_intermediate_size)
    pairs = GEMMA["global_head_dim"] // 2
    writer.add_tensor(
        "rope_freqs.weight", np.where(np.arange(pairs) < pairs // 4, 1, 1e30).astype(np.float32)
    )
    model = json.loads((folder / "tokenizer.json").read_text())["model"]
    writer.add_tokenizer_model("gemma4")
    writer.add_token_list(list(model["vocab"]))
    writer.add_token_types(
        [3 if piece in GEMMA_MARKERS + GEMMA_MEDIA else 1 for piece in model["vocab"]]
    )
    writer.add_token_merges([" ".join(pair) for pair in model["merges"]])
    writer.add_bos_token_id(2)
    writer.add_eos_token_id(1)
    writer.add_chat_template(GEMMA_TEMPLATE)


def save_gguf(path, folder, model, experts_type="F32"):
    """With a quantised type, the model's experts are changed to the values that were stored."""
    c = model.config.get_text_config()
    architecture = {"q": "qwen35", "g": "gemma4", "d": "diffusion-gemma"}[c.model_type[0]]
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_block_count(c.num_hidden_layers)
    writer.add_context_length(c.max_position_embeddings)
    writer.add_embedding_length(c.hidden_size)
    writer.add_head_count(c.num_attention_heads)
    writer.add_layer_norm_rms_eps(c.rms_norm_eps)
    if architecture == "qwen35":
        add_qwen35_settings(writer, c)
        tiny.add_byte_level_tokenizer(writer, folder, "qwen35")
        writer.add_chat_template(tiny.CHATML)
    else:
        add_gemma_settings(writer, c, folder)
    if architecture == "diffusion-gemma":
        writer.add_uint32("diffusion.canvas_length", model.config.canvas_length)
    for name, values in text_tensors(model).items():
        stored = gguf.GGMLQuantizationType[experts_type if "experts" in name else "F32"]
        data = gguf.quantize(
            np.ascontiguousarray(
                as_qwen35_gguf(name, values, c) if architecture == "qwen35" else values
            ),
            stored,
        )
        if "experts" in name:
            values[:] = gguf.dequantize(data, stored)
        writer.add_tensor(gguf_name(name), data, raw_dtype=stored)
    tiny.finish(writer)
