"""Somebody's classifier as an ONNX graph, which outlives the library that trained it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.wording import named, quoted, shortened

_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_UNBOUNDED = ("Loop",)
_TYPES = {
    "float": np.float32,
    "double": np.float64,
    "int64": np.int64,
    "int32": np.int32,
    "bool": bool,
    "string": object,
}
_LEVELS, _CLASSES = ("cats_strings", "keys_strings"), ("classlabels_strings", "classlabels_ints", "classlabels_int64s")


def is_onnx(content: bytes) -> bool:
    return content.startswith(b"\x08")  # its first field, the version of the format


def _parts(message: Any) -> Iterator[Any]:
    """Walk every message within a protocol buffer, through any graphs within graphs."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(inner)


def checked_graph(content: bytes) -> Any:
    """Read the graph without running it. One that could open other files, or run without end, is refused."""
    import onnx  # slow to import

    try:
        model = onnx.load_model_from_string(content)
    except Exception as error:
        raise InputError("This ONNX file is damaged. Export the model again.") from error
    parts = list(_parts(model))
    if any(isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data) for part in parts):
        raise InputError("The model keeps its weights in other files. Save it as one file, without external data.")
    nodes = (part for part in parts if isinstance(part, onnx.NodeProto))
    if refused := sorted({node.op_type for node in nodes if node.domain not in _DOMAINS or node.op_type in _UNBOUNDED}):
        raise InputError(
            f"The model uses {named(refused, most=4)}, which Weighpoint does not run. Export it with ONNX's "
            "standard operators, and no loops."
        )
    return model.graph


def _listed(node: Any, names: Sequence[str]) -> list[Any]:
    own = (attribute for attribute in node.attribute if attribute.name in names)
    return [value for attribute in own for value in (*(text.decode() for text in attribute.strings), *attribute.ints)]


@dataclass(frozen=True, eq=False)
class OnnxClassifier:
    """It takes an input for each column, or else one matrix of them all."""

    session: Any
    columns: list[str]
    classes: list[str]
    levels: dict[str, np.ndarray]  # by column, the labels that the encoders after it know

    @classmethod
    def load(cls, content: bytes, columns: Sequence[str]) -> "OnnxClassifier":
        graph = checked_graph(content)
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it reports to its maker, from the moment that it is imported
        try:
            import onnxruntime
        except ImportError as error:
            raise InputError(
                "ONNX Runtime has no build for this computer. Bring a .skops file, or the scores."
            ) from error

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise InputError(f"The model cannot be opened ({shortened(str(error), 200)}). Export it again.") from error
        inputs = session.get_inputs()
        names, width = [each.name for each in inputs], inputs[0].shape[-1] if inputs and inputs[0].shape[1:] else 1
        if len(inputs) == 1 and (width != 1 or len(columns) == 1):
            if not columns or (isinstance(width, int) and width != len(columns)):
                raise InputError(
                    f"The model takes one matrix, without column names. List its {width or ''} columns in their order."
                )
            names = list(columns)
        classes = next(filter(None, (_listed(node, _CLASSES) for node in reversed(graph.node))), [0, 1])
        if len(classes) != 2:
            raise InputError(f"The model has {len(classes)} classes. Bring a classifier of two.")
        texts = [each.name for each in inputs if "string" in each.type and each.name in names]
        return cls(session, names, list(map(str, classes)), _levels(graph, texts))

    def predict_proba(self, frame: pd.DataFrame) -> np.ndarray:
        inputs = self.session.get_inputs()
        parts = [frame] if len(inputs) == 1 else [frame[[each.name]] for each in inputs]
        outputs = self.session.run(
            None, {each.name: _fed(each, part) for each, part in zip(inputs, parts, strict=True)}
        )
        tables = (pd.DataFrame(own).to_numpy() if isinstance(own, list) else own for own in outputs)
        chances = next((own.reshape(len(frame), -1) for own in tables if own.dtype.kind == "f"), np.empty((0, 0)))
        if chances.shape[1] == 1:
            chances = np.column_stack([1 - chances, chances])
        if chances.shape[1] != 2 or (chances < -1e-6).any() or (abs(chances.sum(axis=1) - 1) > 1e-3).any():
            raise ValueError("it gives no probabilities of two classes. Export it with its last sigmoid or softmax.")
        return chances.clip(0, 1)


def _fed(wanted: Any, part: pd.DataFrame) -> np.ndarray:
    kind = _TYPES[wanted.type.removeprefix("tensor(").removesuffix(")")]
    if kind is object:
        values = part.astype("str").fillna("").to_numpy(object)
    elif np.dtype(kind).kind != "f" and (part.astype(float) % 1 != 0).any(axis=None):
        raise ValueError(f"{quoted(wanted.name)} takes whole numbers, and has a fraction or a blank.")
    else:
        values = part.to_numpy(kind)
    return values if wanted.shape[1:] else values.ravel()


def _levels(graph: Any, texts: list[str]) -> dict[str, np.ndarray]:
    """An encoder takes a label that it does not know for none at all, so the spellings must be found."""
    sources, found = {name: {name} for name in texts}, dict[str, set[str]]()
    for node in graph.node:
        fed_by = set[str]().union(*(sources.get(name, ()) for name in node.input))
        if labels := _listed(node, _LEVELS):
            for name in fed_by:
                found.setdefault(name, set()).update(labels)
        sources |= dict.fromkeys(node.output, set() if labels and node.op_type == "OneHotEncoder" else fed_by)
    return {name: np.array(sorted(labels), object) for name, labels in found.items()}
