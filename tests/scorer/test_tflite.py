"""LiteRT, which shares no code with the runtime, must find the same logits in the exported file."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from scorer_parts import float_weights, network_logits, varied_sound

from earmark.errors import EarmarkError
from earmark.runtime import Model
from earmark_tools.exports import tflite
from earmark_tools.frontend import network_inputs
from earmark_tools.frontend_tables import quantise_features
from earmark_tools.tables.sections import head_section
from earmark_tools.training.quantise import scorer_sections
from earmark_tools.training.tables import LOGIT_STEP, read_network

FEATURES = network_inputs(varied_sound(20))


@pytest.fixture(scope="module")
def model():
    return Model(scorer_sections(float_weights(), FEATURES[None]))


def litert_logits(model, inputs, steps, kernels=OpResolverType.AUTO):
    """Of the inputs, given `steps` at a time."""
    interpreter = Interpreter(model_content=tflite.export(model), experimental_op_resolver_type=kernels)
    (features,), (logits,) = interpreter.get_input_details(), interpreter.get_output_details()
    interpreter.resize_tensor_input(features["index"], [1, steps, 1, 120], strict=True)
    interpreter.allocate_tensors()
    found = []
    for part in inputs.reshape(-1, 1, steps, 1, 120):
        interpreter.set_tensor(features["index"], part)
        interpreter.invoke()
        found.append(interpreter.get_tensor(logits["index"])[0, :, 0])
    return np.concatenate(found)


def assert_near_the_c_kernels(model, inputs, found):
    expected = (
        network_logits(read_network(model.sections["NNET"]), inputs)[:, : model.cost_columns] * LOGIT_STEP
    )
    assert expected.std() > 1
    assert np.sqrt(np.mean((found * LOGIT_STEP - expected) ** 2)) < 0.03
    assert np.abs(found * LOGIT_STEP - expected).max() < 0.25


@pytest.mark.parametrize("kernels", [OpResolverType.AUTO, OpResolverType.BUILTIN_REF])
def test_litert_agrees_with_the_c_kernels_however_the_stream_is_cut(model, kernels):
    inputs = quantise_features(FEATURES[:200])
    whole = litert_logits(model, inputs, 200, kernels)
    assert_near_the_c_kernels(model, inputs, whole)
    for steps in 1, 8:
        assert np.array_equal(litert_logits(model, inputs, steps, kernels), whole)


def test_tflite_micro_gives_the_rows_of_litert_step_by_step(model):
    micro = pytest.importorskip("tflite_micro.python.tflite_micro.runtime", reason="needs tflite-micro")
    inputs, found = quantise_features(FEATURES[:200]), []
    interpreter = micro.Interpreter.from_bytes(tflite.export(model))
    for step in inputs:
        interpreter.set_input(step.reshape(1, 1, 1, -1), 0)
        interpreter.invoke()
        found.append(interpreter.get_output(0).ravel().copy())
    assert_near_the_c_kernels(model, inputs, np.array(found))
    assert np.array_equal(found, litert_logits(model, inputs, 1, OpResolverType.BUILTIN_REF))


def test_a_model_without_a_network_is_refused():
    with pytest.raises(EarmarkError, match="network"):
        tflite.export(Model(head_section(2, 6, ctc=False)))
