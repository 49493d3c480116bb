"""Writes Whisper's encoder as an ONNX graph with int8 weights, from `features` to its states.

ONNX Runtime fuses the attention and keeps its working memory, so it is quicker than CTranslate2 on
a CPU. Every position of the 30 s window is worked out. Thinning out the padding after a short clip
would be about twice as fast, but changes half as many transcripts again as int8 does.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

if TYPE_CHECKING:
    from earmark.systems.whisper.convert import Weights

_RUNTIME = "com.microsoft"
"""The domain of ONNX Runtime's own fused operators."""
_LOWEST_GELU = -0.17


def write_encoder(weights: "Weights", config: Mapping[str, Any], file: Path) -> None:
    graph = _Graph(weights, positions := config["max_source_positions"])
    states = graph.convolution("features", "encoder.conv1", stride=1)
    states = graph.convolution(states, "encoder.conv2", stride=2)
    states = graph.add("Transpose", states, perm=[0, 2, 1])
    states = graph.add("Add", states, graph.weight("encoder.embed_positions.weight"))
    for number in range(config["encoder_layers"]):
        states = graph.layer(states, f"encoder.layers.{number}", config["encoder_attention_heads"])
    states = graph.norm(states, "encoder.layer_norm")
    value = helper.make_tensor_value_info
    inputs = [value("features", TensorProto.FLOAT, [1, "bands", 2 * positions])]
    outputs = [value(states, TensorProto.FLOAT, [1, positions, config["d_model"]])]
    whole = helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants)
    versions = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIME, 1)]
    onnx.save(helper.make_model(whole, opset_imports=versions, ir_version=9), file)


class _Quantized(NamedTuple):
    """States in 8 bits. Each position has its own scale, since one for all triples the error."""

    values: str
    scales: str
    zero: int


class _Graph:
    """Each method adds nodes, and gives the name of their result."""

    def __init__(self, weights: "Weights", positions: int) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._weights, self._positions = weights, positions

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: ArrayLike, kind: type = np.float32) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(values, kind, order="C"), name))
        return name

    def weight(self, name: str) -> str:
        return self.constant(self._weights[name])

    def convolution(self, states: str, name: str, stride: int) -> str:
        kernel = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        states = self.add("Conv", states, *kernel, pads=[1, 1], strides=[stride])
        return self.add("Gelu", states, domain=_RUNTIME)

    def norm(self, states: str, name: str) -> str:
        affine = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.add("LayerNormalization", states, *affine)

    def layer(self, states: str, name: str, heads: int) -> str:
        normed = self.quantize(self.norm(states, f"{name}.self_attn_layer_norm"))
        projected = [self.linear(normed, f"{name}.self_attn.{letter}_proj") for letter in "qkv"]
        attended = self.add("MultiHeadAttention", *projected, num_heads=heads, domain=_RUNTIME)
        mixed = self.linear(self.quantize(attended), f"{name}.self_attn.out_proj")
        states = self.add("Add", states, mixed)
        normed = self.quantize(self.norm(states, f"{name}.final_layer_norm"))
        wide = self.add("Gelu", self.linear(normed, f"{name}.fc1"), domain=_RUNTIME)
        return self.add("Add", states, self.linear(self.quantize_gelu(wide), f"{name}.fc2"))

    def quantize(self, states: str) -> _Quantized:
        return self._quantize(states, self.add("Abs", states), zero=128, least_scale=1e-12)

    def quantize_gelu(self, states: str) -> _Quantized:
        """GELU's values are hardly ever negative, so most of the range goes to positive ones."""
        return self._quantize(states, states, zero=32, least_scale=-_LOWEST_GELU / 32)

    def _quantize(self, states: str, sizes: str, zero: int, least_scale: float) -> _Quantized:
        peaks = self.add("ReduceMax", sizes, self.constant([-1], np.int64))
        scales = self.add("Div", peaks, self.constant(255 - zero))
        scales = self.add("Max", scales, self.constant(least_scale))
        flat = self.add("Reshape", scales, self.constant([-1], np.int64))
        zeros = self.constant(np.full(self._positions, zero), np.uint8)
        return _Quantized(self.add("QuantizeLinear", states, flat, zeros, axis=1), scales, zero)

    def linear(self, states: _Quantized, name: str) -> str:
        matrix = self._weights[f"{name}.weight"].astype(np.float32)
        # A CPU without VNNI adds the products of two neighbouring weights in 16 bits. So their
        # sum must fit in 8 bits too, or the result would be clipped there.
        reach = np.abs(np.hstack([matrix, matrix[:, ::2] + matrix[:, 1::2]])).max(axis=1)
        steps = np.maximum(reach / 127, 1e-12)
        product = self.add(
            "MatMulIntegerToFloat",
            *(states.values, self.constant(np.rint(matrix.T / steps), np.int8)),
            *(self.constant(1), self.constant(steps), self.constant(states.zero, np.uint8)),
            domain=_RUNTIME,
        )
        product = self.add("Mul", product, states.scales)
        has_bias = f"{name}.bias" in self._weights
        return self.add("Add", product, self.weight(f"{name}.bias")) if has_bias else product
