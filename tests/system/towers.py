"""Tiny random checkpoints that see and hear, their mmproj files, and their oracle."""

import re

import families
import gguf
import numpy as np
import tiny
import torch
import transformers
from PIL import Image
from transformers.models.gemma4.modeling_gemma4 import (
    create_masks_for_vision_model,
    get_block_sequence_ids_for_mask,
)


def save_hearing(folder):
    """A Gemma 4 with both towers."""
    return families.save(folder, "gemma4", **families.E2B)


def save_smolvlm(folder, vision=None):
    torch.manual_seed(0)
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 3}
    config = transformers.Idefics3Config(
        text_config={**families.COMMON, **sizes, "model_type": "llama", "pad_token_id": 0},
        vision_config=vision
        or {
            **sizes,
            "hidden_size": 48,
            "intermediate_size": 80,
            "image_size": 64,
            "patch_size": 8,
        },
        scale_factor=4,
        image_token_id=500,
        pad_token_id=0,
    )
    model = transformers.Idefics3ForConditionalGeneration(config).eval()
    families.randomise(model)
    model.save_pretrained(folder)
    tiles = [f"<row_{y}_col_{x}>" for y in range(1, 7) for x in range(1, 7)]
    tiny.byte_tokenizer(folder, "<fake_token_around_image>", "<global-img>", *tiles)
    return model


def mmproj_tensors(model):
    """Renamed and rearranged as far as llama.cpp's converter does before it maps the names."""
    for name, tensor in model.state_dict().items():
        values = np.atleast_1d(tensor.numpy())
        if not re.search("visual|vision|audio", name):
            continue
        name = name.replace(".linear.", ".").replace("model.audio_tower.", "conformer.")
        name = name.replace("model.vision_tower.encoder.", "vision_model.model.")
        name = name.removeprefix("model.") if "visual" in name else name
        if name.endswith("per_dim_scale"):
            values = np.log1p(np.exp(values))
        if name.endswith("patch_embedder.input_proj.weight"):
            values = values.reshape(-1, 16, 16, 3).transpose(0, 3, 1, 2)
        yield name + ".weight" * name.endswith(("per_dim_scale", "table")), values


def save_mmproj(path, model):
    writer = gguf.GGUFWriter(path, "clip")
    vision = model.config.vision_config
    writer.add_vision_patch_size(vision.patch_size)
    writer.add_vision_embedding_length(vision.hidden_size)
    if "qwen" in model.config.model_type:
        writer.add_clip_projector_type(gguf.VisionProjectorType.QWEN3VL)
        writer.add_vision_block_count(vision.depth)
        writer.add_vision_head_count(vision.num_heads)
    else:
        writer.add_clip_vision_projector_type(gguf.VisionProjectorType.GEMMA4V)
        writer.add_audio_head_count(model.config.audio_config.num_attention_heads)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, 2)
    suffixes = [".weight", ".bias", ".input_min", ".input_max", ".output_min", ".output_max"]
    merger = {"norm": "v.post_ln", "linear_fc1": "mm.0", "linear_fc2": "mm.2"}
    for name, values in mmproj_tensors(model):
        if name == "visual.patch_embed.proj.weight":
            for frame, suffix in enumerate(["", ".1"]):
                writer.add_tensor("v.patch_embd.weight" + suffix, values[:, :, frame].copy())
            continue
        found = re.fullmatch(r"visual\.merger\.(\w+)(\.\w+)", name)
        own = merger[found[1]] + found[2] if found else names.get_name(name, suffixes)
        writer.add_tensor(own, np.ascontiguousarray(values))
    tiny.finish(writer)


def picture(width, height, seed=0):
    """Blobs with hard edges, and noise."""
    rng = np.random.default_rng(seed)
    blobs = Image.fromarray(rng.integers(0, 256, (5, 7, 3), np.uint8))
    pixels = np.asarray(blobs.resize((width, height), Image.Resampling.NEAREST), int)
    return np.clip(pixels + rng.integers(-40, 40, pixels.shape), 0, 255).astype(np.uint8)


def sound(samples, seed=0):
    time = np.arange(samples) / 16000
    sweep = np.sin(2000 * time * (1 + np.sin(9 * time)))
    return (0.4 * sweep + np.random.default_rng(seed).normal(0, 0.05, samples)).astype(np.float32)


def picture_inputs(model, pictures, tokens=None):
    """What the family's own processor makes of them, at Sayso's budget of tokens."""
    family = model.config.model_type
    images = [Image.fromarray(pixels) for pixels in pictures]
    halves = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    if family == "idefics3":
        tile = model.config.vision_config.image_size
        processor = transformers.Idefics3ImageProcessorPil(
            size={"longest_edge": tile * (tokens or 4)}, max_image_size={"longest_edge": tile}
        )
        return processor([images], return_tensors="pt")
    if family == "qwen3_5":
        size = {"shortest_edge": 65536, "longest_edge": (tokens or 576) * 1024}
        processor = transformers.Qwen2VLImageProcessorPil(size=size, patch_size=16, **halves)
        return processor(images, return_tensors="pt")
    inputs = transformers.Gemma4ImageProcessorPil(max_soft_tokens=tokens or 280)(
        images, return_tensors="pt"
    )
    return {name: inputs[name] for name in ("pixel_values", "image_position_ids")}


@torch.no_grad()
def expected_logits(model, read, **inputs):
    """Of one of Sayso's reads. Its rows after an audio marker are sound, and the rest pictures."""
    ids = torch.tensor([read["tokens"][: read.get("canvas_start")]])
    heard = torch.zeros_like(ids, dtype=torch.bool)
    for span in re.finditer(r"(?<=<\|audio>)□+", read["prompt"]):
        before = read["prompt"][: span.start()].count("□")
        heard[0, torch.where(ids[0] < 0)[0][before : before + len(span[0])]] = True
    seen = (ids < 0) & ~heard
    ids = ids.masked_fill(seen, model.config.image_token_id).masked_fill(heard, 502)
    if model.config.model_type != "idefics3":
        inputs["mm_token_type_ids"] = seen.long()
    if "canvas_start" not in read:
        return model(ids, **inputs).logits[0, -1, read["candidates"]].numpy()

    # transformers lets the global layers see ahead in a picture, and Google's code does not.
    cache = transformers.DynamicCache(config=model.config)
    masks = create_masks_for_vision_model(
        model.config.text_config,
        torch.zeros(*ids.shape, 1),
        None,
        cache,
        torch.arange(ids.shape[1])[None],
        get_block_sequence_ids_for_mask(seen.long(), "cpu"),
    )
    model.model.encoder(ids, cache=cache, attention_mask=masks, **inputs)
    canvas = torch.tensor([read["tokens"][read["canvas_start"] :]])
    return (
        model(cache=cache, decoder_input_ids=canvas)
        .logits[0, read["pos"], read["candidates"]]
        .numpy()
    )
