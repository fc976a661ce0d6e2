"""Compares ONNX Runtime with OpenVINO, in float and in int8, on one thread.

The int8 models are calibrated on the other clips, and all are scored on PETS09-S2L1. This needs
the packages of requirements-runtimes.txt.
"""

import os

# Before OpenVINO loads, or it may report its use to its makers.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

import numpy as np
import onnx
import openvino
from onnxruntime import quantization

import machine
import peer
import scoring
from dataset import Dataset, add_data_option
from peer import Array
from results import markdown_table

CALIBRATION_STRIDE = 40
SCORING_STRIDE = 8
MIN_SCORE = 0.3
NMS_OVERLAP = 0.45
PER_CHANNEL_OPSET = 13

# The operators that each int8 model quantises.
RECIPES = {
    "int8": ["Conv", "Sigmoid", "Mul", "Add", "Concat", "MaxPool", "Resize"],
    "int8, convolutions only": ["Conv"],
}


@dataclass
class Contestant:
    runtime: str
    numbers: str
    infer: Callable[[Array], Array]
    seconds: list[float] = field(default_factory=list)
    boxes: list[Array] = field(default_factory=list)


class Calibration:
    """Gives the quantiser its inputs."""

    def __init__(self, data: Dataset) -> None:
        self.inputs = self._inputs(data)

    def get_next(self) -> dict[str, Array] | None:
        return next(self.inputs, None)

    @staticmethod
    def _inputs(data: Dataset) -> Iterator[dict[str, Array]]:
        source = peer.open_session(str(data.model)).get_inputs()[0]
        for video in data.other_videos:
            yolox = peer.Yolox(*source.shape[2:])
            for _, picture in peer.pictures(peer.open_video(str(video)), CALIBRATION_STRIDE):
                yolox.prepare(picture)
                yield {source.name: yolox.canvas}


def after_last_convolutions(graph: onnx.GraphProto) -> list[str]:
    """These nodes join boxes and scores in one tensor, and no one scale suits both."""
    maker = {output: node for node in graph.node for output in node.output}
    names, waiting = [], [output.name for output in graph.output]
    while waiting:
        node = maker.get(waiting.pop())
        if node is not None and node.op_type != "Conv":
            names.append(node.name)
            waiting += node.input
    return names


def quantize(data: Dataset, operators: list[str], path: Path) -> Path:
    model = onnx.version_converter.convert_version(onnx.load(data.model), PER_CHANNEL_OPSET)
    onnx.save(model, path)
    quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
    quantization.quantize_static(
        path,
        path,
        Calibration(data),
        quant_format=quantization.QuantFormat.QDQ,
        op_types_to_quantize=operators,
        nodes_to_exclude=after_last_convolutions(model.graph),
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
        per_channel=True,
        reduce_range=True,  # without VNNI, sums of 8-bit products saturate
    )
    return path


def onnx_runtime(model: Path) -> Callable[[Array], Array]:
    session = peer.open_session(str(model))
    name = session.get_inputs()[0].name
    return lambda tensor: np.asarray(session.run(None, {name: tensor})[0])


def open_vino(model: Path) -> Callable[[Array], Array]:
    options = {
        "INFERENCE_NUM_THREADS": 1,
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_CPU_PINNING": False,
    }
    request = openvino.Core().compile_model(model, "CPU", options).create_infer_request()
    return lambda tensor: np.asarray(request.infer([tensor], share_inputs=True)[0])


def compete(data: Dataset, contestants: list[Contestant]) -> list[int]:
    """They take turns on each frame, so that other load slows all alike. Returns the frames."""
    yolox = peer.Yolox(*peer.open_session(str(data.model)).get_inputs()[0].shape[2:])
    frames = []
    for frame, picture in peer.pictures(peer.open_video(str(data.pets_video)), SCORING_STRIDE):
        frames.append(frame)
        scale = yolox.prepare(picture)
        for each in contestants:
            start = time.process_time()
            output = each.infer(yolox.canvas)
            each.seconds.append(time.process_time() - start)
            found = peer.suppress(yolox.people(output, scale, MIN_SCORE), MIN_SCORE, NMS_OVERLAP)
            count = len(found)
            each.boxes.append(np.column_stack([[frame] * count, range(count), found[:, :4]]))
    return frames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    data = parser.parse_args().data.checked()

    with tempfile.TemporaryDirectory() as folder:
        models = {"float": data.model}
        for name, operators in RECIPES.items():
            models[name] = quantize(data, operators, Path(folder, f"{len(models)}.onnx"))
        contestants = [
            Contestant(f"{runtime} {version(package)}", numbers, load(model))
            for runtime, package, load in [
                ("ONNX Runtime", "onnxruntime", onnx_runtime),
                ("OpenVINO", "openvino", open_vino),
            ]
            for numbers, model in models.items()
        ]
        frames = compete(data, contestants)

    truth = scoring.read_mot(data.pets_truth)
    truth = truth[np.isin(truth[:, 0], frames)]
    baseline = statistics.median(contestants[0].seconds)
    rows = []
    for each in contestants:
        seconds = statistics.median(each.seconds)
        score = scoring.score(truth, np.concatenate(each.boxes))
        rows.append(
            {
                "Runtime": each.runtime,
                "Numbers": each.numbers,
                "CPU ms": 1000 * seconds,
                "Speed": f"{baseline / seconds:.2f}x",
                "Recall": score.recall,
                "Precision": score.precision,
            }
        )
    print(f"{markdown_table(rows)}\n\nMeasured on {machine.hardware()}.")


if __name__ == "__main__":
    main()
