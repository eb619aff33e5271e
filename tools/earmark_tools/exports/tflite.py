"""The network of a `standard` table as a TensorFlow Lite file.

It takes int8 `features` of shape [1, steps, 1, inputs], the next steps of a stream, and gives int16
`logits` of shape [1, steps, 1, columns]. Each block keeps its history in a resource variable, which
LiteRT and TFLite Micro both carry from call to call. The weights are the table's own. The
residual stream, which has 32 bits in the runtime, has 16 here: no TensorFlow Lite layer gives more.
"""

from typing import TYPE_CHECKING, Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from earmark.errors import EarmarkError
from earmark_tools.frontend_tables import FEATURE_STEP
from earmark_tools.training.tables import LOGIT_STEP, IntegerNetwork, Layer, read_network

if TYPE_CHECKING:
    from earmark.runtime import Model

STREAM_HEADROOM = 4  # times the range of the widest view
SCHEMA_VERSION = 3
BUFFER_ALIGNMENT = 16
# The first version of each operator that takes all the types used here.
OPERATORS = {"CONV_2D": 4, "DEPTHWISE_CONV_2D": 5, "ADD": 3, "CONCATENATION": 2, "QUANTIZE": 2, "CAST": 4,
 "STRIDED_SLICE": 2, "CALL_ONCE": 1, "VAR_HANDLE": 1, "READ_VARIABLE": 1, "ASSIGN_VARIABLE": 1}  # fmt: skip


def export(model: "Model") -> bytes:
    if "NNET" not in model.sections:
        raise EarmarkError("only a model with a network, such as standard, can be written as TensorFlow Lite")
    return network_file(read_network(model.sections["NNET"]), model.cost_columns)


def network_file(network: IntegerNetwork, columns: int) -> bytes:
    graph = _Graph([schema.BufferT()])
    start = graph.first_call()
    views = network.views_q31.clip(1) / 2**31
    to_stream = views.min(axis=0) * 256 / STREAM_HEADROOM  # from the runtime's stream to the 16-bit one
    width = len(to_stream)
    identity = Layer(np.ones((width, 1), np.int8), np.zeros(width), np.full(width, 2**31))

    def view(stream: int, block: int) -> int:
        return graph.narrow(graph.depthwise(stream, identity, views[block] / to_stream))

    features = graph.activation("int8", 1, network.stem.weights.shape[1], FEATURE_STEP)
    stream = graph.dense(graph.widen(features), network.stem, to_stream)
    for block, dilation in enumerate(network.dilations.tolist()):
        taps, up, down = (layers[block] for layers in (network.taps, network.up, network.down))
        past = np.tile(network.rest[block], (1, (taps.weights.shape[1] - 1) * dilation, 1, 1))
        start.assign(start.variable(block), start.constant(past, np.ones(1)))
        recent = graph.with_history(graph.variable(block), past.shape[1], view(stream, block))
        filtered = graph.depthwise(recent, taps, dilation=dilation)
        hidden = graph.dense(filtered, up, relu=True)
        stream = graph.add(stream, graph.dense(graph.widen(hidden), down, to_stream))
    last = graph.widen(view(stream, -1))
    return graph.file(start, features, graph.dense(last, network.head[:columns], scale=LOGIT_STEP))


class _AlignedBuffer(schema.BufferT):
    """The schema asks for aligned buffers, and its generated Python does not align them."""

    def Pack(self, builder: flatbuffers.Builder) -> int:
        builder.Prep(BUFFER_ALIGNMENT, 0 if self.data is None else len(self.data))
        return super().Pack(builder)


class _Graph:
    """Operators over tensors, which are named by their index. Inside, a tensor's scale is 1."""

    def __init__(self, buffers: list[Any]) -> None:
        self.tensors: list[Any] = []
        self.forms: dict[int, tuple[str, int, int, float]] = {}  # activations' type, steps, channels, scale
        self.operators: list[Any] = []
        self.buffers = buffers

    def activation(self, kind: str, steps: int, channels: int, scale: float = 1) -> int:
        index = self._tensor(kind, [1, steps, 1, channels], np.array([scale]))
        self.tensors[index].shapeSignature = [1, -1, 1, channels]
        self.forms[index] = kind, steps, channels, scale
        return index

    def constant(self, values: np.ndarray, scales: np.ndarray | None = None, axis: int = 0) -> int:
        index = self._tensor(values.dtype.name, list(values.shape), scales, axis)
        self.tensors[index].buffer = len(self.buffers)
        self.buffers.append(_AlignedBuffer(np.frombuffer(values.tobytes(), np.uint8)))
        return index

    def widen(self, x: int) -> int:
        """A cast, because QUANTIZE cannot widen in tflite-runtime 2.14."""
        return self._apply("CAST", [x], self.activation("int16", *self.forms[x][1:]))

    def narrow(self, x: int) -> int:
        return self._apply("QUANTIZE", [x], self.activation("int8", *self.forms[x][1:]))

    def add(self, x: int, y: int) -> int:
        options = schema.AddOptionsT(potScaleInt16=False)
        return self._apply("ADD", [x, y], self.activation(*self.forms[x]), options)

    def first_call(self) -> "_Graph":
        """A second graph, which runs once before this one."""
        self._apply("CALL_ONCE", [], None, schema.CallOnceOptionsT(initSubgraphIndex=1))
        return _Graph(self.buffers)

    def variable(self, block: int) -> int:
        self.tensors.append(schema.TensorT([], schema.TensorType.RESOURCE))
        options = schema.VarHandleOptionsT(container="", sharedName=f"history{block}")
        return self._apply("VAR_HANDLE", [], len(self.tensors) - 1, options)

    def assign(self, variable: int, x: int) -> None:
        self._apply("ASSIGN_VARIABLE", [variable, x], None)

    def with_history(self, variable: int, length: int, x: int) -> int:
        """The variable's steps and then those of x. The variable keeps the last `length` of them."""
        kind, steps, channels, _ = self.forms[x]
        past, kept = (self._tensor(kind, [1, length, 1, channels], np.ones(1)) for _ in range(2))
        self._apply("READ_VARIABLE", [variable], past)
        joined = self.activation(kind, length + steps, channels)
        self._apply("CONCATENATION", [past, x], joined, schema.ConcatenationOptionsT(axis=1))
        bounds = [self.constant(np.array(b, "<i4")) for b in ([0, -length, 0, 0], [0] * 4, [1] * 4)]
        self._apply("STRIDED_SLICE", [joined, *bounds], kept, schema.StridedSliceOptionsT(endMask=15))
        self.assign(variable, kept)
        return joined

    def dense(
        self, x: int, layer: Layer, gain: np.ndarray | float = 1, relu: bool = False, scale: float = 1
    ) -> int:
        kind, steps, _, _ = self.forms[x]
        fused = schema.ActivationFunctionType.RELU if relu else schema.ActivationFunctionType.NONE
        options = schema.Conv2DOptionsT(schema.Padding.VALID, 1, 1, fused)
        inputs = self._operands(x, layer, layer.weights[:, None, None, :], 0, gain * scale)
        return self._apply("CONV_2D", inputs, self.activation(kind, steps, len(layer.bias), scale), options)

    def depthwise(self, x: int, layer: Layer, gain: np.ndarray | float = 1, dilation: int = 1) -> int:
        kind, steps, channels, _ = self.forms[x]
        options = schema.DepthwiseConv2DOptionsT(schema.Padding.VALID, 1, 1, 1, dilationHFactor=dilation)
        inputs = self._operands(x, layer, layer.weights.T[None, :, None, :], 3, gain)
        output = self.activation(kind, steps - (layer.weights.shape[1] - 1) * dilation, channels)
        return self._apply("DEPTHWISE_CONV_2D", inputs, output, options)

    def file(self, start: "_Graph", features: int, logits: int) -> bytes:
        self.tensors[features].name, self.tensors[logits].name = "features", "logits"
        codes = [
            schema.OperatorCodeT(min(code, 127), None, version, code)
            for name, version in OPERATORS.items()
            for code in [getattr(schema.BuiltinOperator, name)]
        ]
        subgraphs = [
            schema.SubGraphT(self.tensors, [features], [logits], self.operators),
            schema.SubGraphT(start.tensors, [], [], start.operators),
        ]
        builder = flatbuffers.Builder()
        model = schema.ModelT(SCHEMA_VERSION, codes, subgraphs, "Earmark", self.buffers)
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _tensor(self, kind: str, shape: list[int], scales: np.ndarray | None, axis: int = 0) -> int:
        quantisation = (
            None
            if scales is None
            else schema.QuantizationParametersT(
                scale=scales.astype(np.float32),
                zeroPoint=np.zeros(len(scales), np.int64),
                quantizedDimension=axis,
            )
        )
        code = getattr(schema.TensorType, kind.upper())
        self.tensors.append(schema.TensorT(shape, code, quantization=quantisation))
        return len(self.tensors) - 1

    def _operands(
        self, x: int, layer: Layer, weights: np.ndarray, axis: int, gain: np.ndarray | float
    ) -> list[int]:
        """A layer's factors become the scales of its weights."""
        kind, _, _, input_scale = self.forms[x]
        scales = layer.factors_q31.clip(1) / 2**31 * gain
        bias = layer.bias.astype("<i8" if kind == "int16" else "<i4")
        return [x, self.constant(weights, scales / input_scale, axis), self.constant(bias, scales)]

    def _apply(self, name: str, inputs: list[int], output: int | None, options: Any = None) -> Any:
        kind = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T")) if options else 0
        outputs = [] if output is None else [output]
        self.operators.append(schema.OperatorT(list(OPERATORS).index(name), inputs, outputs, kind, options))
        return output
