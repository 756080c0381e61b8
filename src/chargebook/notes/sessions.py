"""Joins a graph that holds no weights to the weights that it names, for ONNX Runtime to run.

The runtime lays out a matrix for its kernels once if the graph holds it, and on every run if it is
an input.
"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from chargebook.notes.base_model import Floats

# ONNX Runtime reports its use to its maker unless this is set before it is imported. It is set now
# because the environment may not change while other threads of a run are reading it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

HEADS_GRAPH = "heads.onnx"
Run = Callable[[Mapping[str, Any]], list[Floats]]
"""From a graph's inputs to its outputs. Several threads may call it at once."""

# From onnx.proto: the numbers of fields in a model, a graph and a tensor, and of one type.
_GRAPH, _INITIALIZER = 7, 5
_DIMS, _DATA_TYPE, _NAME, _RAW_DATA = 1, 2, 8, 9
_FLOAT = 1


def session(graph: Path, weights: Mapping[str, Floats]) -> Run:
    """A run uses only the thread that calls it."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Fused with the sum before it, a layer's normalisation takes four times as long.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Otherwise every layer would keep working memory of its own for every thread.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    # Protocol buffers that are laid end to end merge, so this needs no library to edit a graph.
    model = b"".join([graph.read_bytes(), *(_initializer(*each) for each in weights.items())])
    loaded = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda inputs: loaded.run(None, inputs)


def _initializer(name: str, weight: Floats) -> bytes:
    """A model that holds nothing but this weight."""
    tensor = [
        *(_field(_DIMS, size) for size in weight.shape),
        _field(_DATA_TYPE, _FLOAT),
        _field(_NAME, name.encode()),
        _field(_RAW_DATA, np.ascontiguousarray(weight, "<f4").tobytes()),
    ]
    return _field(_GRAPH, _field(_INITIALIZER, b"".join(tensor)))


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
