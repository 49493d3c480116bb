"""Turns a Whisper checkpoint in safetensors into CTranslate2's format and ONNX, without torch.

This is a program: `python convert.py SOURCE TARGET PRECISION`. A process of its own gives back
the gigabytes that a large model takes, and can be kept from importing torch.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensor = NDArray[np.floating]


class Weights:
    """The tensors of one or several safetensors files, each read when it is asked for.

    The safetensors package cannot give bfloat16 to numpy, and fine-tuned models often use it.
    """

    def __init__(self, folder: Path) -> None:
        index = folder / "model.safetensors.index.json"
        files = ["model.safetensors"]
        if not (folder / files[0]).is_file():
            if not index.is_file():
                raise ValueError("it has no model.safetensors")
            files = sorted(set(_json(index)["weight_map"].values()))
        self._entries: dict[str, tuple[Path, int, dict[str, Any]]] = {}
        for file in files:
            with (folder / file).open("rb") as content:
                size = int.from_bytes(content.read(8), "little")
                if size > (folder / file).stat().st_size:
                    raise ValueError(f"{file} is not a safetensors file")
                header = json.loads(content.read(size))
            for name, entry in header.items():
                self._entries[name.removeprefix("model.")] = (folder / file, 8 + size, entry)

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def __getitem__(self, name: str) -> Tensor:
        file, base, entry = self._entries[name]
        start, end = entry["data_offsets"]
        raw = np.fromfile(file, np.uint8, count=end - start, offset=base + start)
        if len(raw) < end - start:
            raise ValueError(f"{file.name} is cut off")
        if entry["dtype"] == "BF16":
            values = (raw.view("<u2").astype(np.uint32) << 16).view(np.float32)
        else:
            values = raw.view({"F32": "<f4", "F16": "<f2"}[entry["dtype"]])
        return values.reshape(entry["shape"])


def convert(source: Path, target: Path, precision: str) -> None:
    from ctranslate2.specs import WhisperSpec

    config = _json(source / "config.json")
    if config.get("model_type") != "whisper":
        raise ValueError(f"it is a {config.get('model_type')} model; try hf: in place of whisper:")
    weights = Weights(source)
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    _fill(spec.encoder.conv1, weights, "encoder.conv1")
    _fill(spec.encoder.conv2, weights, "encoder.conv2")
    _fill_stack(spec.encoder, weights, "encoder")
    _fill_stack(spec.decoder, weights, "decoder")
    spec.decoder.embeddings.weight = weights["decoder.embed_tokens.weight"]
    output = "proj_out" if "proj_out.weight" in weights else "decoder.embed_tokens"
    spec.decoder.projection.weight = weights[f"{output}.weight"]

    tokenizer = _tokenizer(source)
    tokenizer.save(str(target / "tokenizer.json"))
    ids = tokenizer.get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)[: config["vocab_size"]]
    # Older tokenizers leave out the time stamps, which end the vocabulary.
    tokens += [f"<|{step * 0.02:.2f}|>" for step in range(config["vocab_size"] - len(tokens))]
    spec.register_vocabulary(tokens)

    if (source / "generation_config.json").is_file():
        config |= _json(source / "generation_config.json")
    spec.config.suppress_ids = config.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = config.get("begin_suppress_tokens") or []
    spec.config.lang_ids = list(range(ids["<|startoftranscript|>"] + 1, ids["<|translate|>"]))
    # The heads whose attention follows the audio. Unless they are known, Whisper takes these.
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    upper_half = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
    known = config.get("alignment_heads") or ()
    # A distilled model may keep the list of its teacher, which has more layers.
    fits = known and all(layer < layers for layer, _ in known)
    spec.config.alignment_heads = known if fits else upper_half
    spec.validate()
    spec.optimize(precision)
    spec.save(str(target))
    if precision == "int8":
        from earmark.systems.whisper.encoder_graph import write_encoder

        write_encoder(weights, config, target / "encoder.onnx")


def _tokenizer(source: Path) -> Any:
    from tokenizers import ByteLevelBPETokenizer, Tokenizer

    if (source / "tokenizer.json").is_file():
        return Tokenizer.from_file(str(source / "tokenizer.json"))
    # Many fine-tuned models hold only the parts.
    if not (source / "vocab.json").is_file():
        raise ValueError(
            "it has no tokenizer.json; copy it from the model that this was tuned from"
        )
    tokenizer = ByteLevelBPETokenizer(str(source / "vocab.json"), str(source / "merges.txt"))
    added = _json(source / "added_tokens.json")
    tokenizer.add_special_tokens(sorted(added, key=added.get))
    return tokenizer


def _fill_stack(stack: Any, weights: Weights, name: str) -> None:
    stack.position_encodings.encodings = weights[f"{name}.embed_positions.weight"]
    _fill_norm(stack.layer_norm, weights, f"{name}.layer_norm")
    for number, layer in enumerate(stack.layer):
        at = f"{name}.layers.{number}"
        _fill_attention(layer.self_attention, weights, f"{at}.self_attn", ("qkv",))
        if name == "decoder":
            _fill_attention(layer.attention, weights, f"{at}.encoder_attn", ("q", "kv"))
        _fill_norm(layer.ffn.layer_norm, weights, f"{at}.final_layer_norm")
        _fill(layer.ffn.linear_0, weights, f"{at}.fc1")
        _fill(layer.ffn.linear_1, weights, f"{at}.fc2")


def _fill_attention(attention: Any, weights: Weights, name: str, fused: tuple[str, ...]) -> None:
    _fill_norm(attention.layer_norm, weights, f"{name}_layer_norm")
    for linear, letters in zip(attention.linear, (*fused, ("out",)), strict=True):
        _fill(linear, weights, *(f"{name}.{letter}_proj" for letter in letters))


def _fill(layer: Any, weights: Weights, *names: str) -> None:
    """Set a layer from one or several that take the same input. Keys have no bias."""
    matrices = [weights[f"{name}.weight"] for name in names]
    layer.weight = np.concatenate(matrices)
    layer.bias = np.concatenate(
        [
            weights[f"{name}.bias"] if f"{name}.bias" in weights else np.zeros_like(matrix[:, 0])
            for name, matrix in zip(names, matrices, strict=True)
        ]
    )


def _fill_norm(norm: Any, weights: Weights, name: str) -> None:
    norm.gamma, norm.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]


def _json(file: Path) -> Any:
    return json.loads(file.read_text(encoding="utf-8"))


if __name__ == "__main__":
    # CTranslate2's converters import these wherever they are installed, which takes seconds.
    sys.modules.update(torch=None, transformers=None)  # type: ignore[call-overload]
    try:
        convert(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
    except KeyError as error:
        sys.exit(f"it lacks {error}")
    except (OSError, ValueError) as error:
        sys.exit(str(error))
