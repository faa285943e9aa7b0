import importlib.util
import json
import os
import shutil
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import pytest
import torch

from pipeline.angio.manifest import SHIPPED_BUNDLE as ANGIO_BUNDLE
from pipeline.bundles import checksums, read_manifest
from pipeline.cine.long_axis.manifest import SHIPPED_BUNDLE as LONG_AXIS_BUNDLE
from pipeline.cine.manifest import SHIPPED_BUNDLE, CineManifest
from pipeline.cine.mending.manifest import SHIPPED_BUNDLE as MENDING_BUNDLE
from pipeline.cine.models import load_models
from pipeline.cine.segmentation import cycle_graph
from pipeline.cine.segmentation.cycle import follow_on_host
from pipeline.cine.segmentation.preprocessing import InUnitRange, with_neighbours
from pipeline.errors import UserError
from pipeline.imaging.window import Window
from pipeline.inference import int8, known_answer, selection
from pipeline.inference.openvino_backend import OpenVinoBackend, has_avx2
from pipeline.inference.openvino_library import ov
from pipeline.inference.selection import Choice
from pipeline.inference.torch_backend import TorchBackend
from pipeline.scar.manifest import SHIPPED_BUNDLE as SCAR_BUNDLE
from tests.support import needs
from tests.support.hearts import analyzed, drawn

pytestmark = pytest.mark.slow
HAS_TENSORRT = importlib.util.find_spec("tensorrt") is not None and selection.NVIDIA_DEVICE.exists()
on_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU, and PyTorch built for CUDA")
on_tensorrt = pytest.mark.skipif(not HAS_TENSORRT, reason="needs an NVIDIA GPU, and the `gpu` extra")
with_avx2 = pytest.mark.skipif(not has_avx2(), reason="needs a processor with AVX2")
RANGES = "unet.ranges.json"
BACKENDS = [
    "openvino",
    "openvino-float",
    pytest.param("cuda", marks=on_cuda),
    pytest.param("tensorrt", marks=on_tensorrt),
]


@pytest.fixture(scope="module")
def reference():
    return analyzed(drawn("NOR")[0], load_models(None, Choice("pytorch")))


@pytest.mark.parametrize("name", BACKENDS)
def test_each_back_end_agrees_with_the_reference(name, reference, tmp_path):
    found = analyzed(drawn("NOR")[0], load_models(None, Choice(name, engine_cache=tmp_path)))
    heart = reference.segmented.contours.labels > 0
    assert (found.segmented.contours.labels == reference.segmented.contours.labels)[heart].mean() > 0.99
    assert found.measurements["lv_ef_pct"] == pytest.approx(reference.measurements["lv_ef_pct"], abs=0.5)


@pytest.mark.parametrize("name", BACKENDS)
def test_any_batch_size_keeps_the_samples_in_order(name, models, tmp_path):
    probe = known_answer.read_probe(SHIPPED_BUNDLE)
    backend = selection.open_backend(name, Choice(engine_cache=tmp_path))
    network = backend.load(models.manifest.model(SHIPPED_BUNDLE, "unet"), probe.shape)
    batch = np.stack([np.roll(probe, 9 * shift, axis=2) for shift in range(67)])
    assert (
        np.abs(network(batch)[[0, 3, 66]] - np.concatenate([network(batch[n : n + 1]) for n in (0, 3, 66)])).mean()
        < 1e-3
    )


@pytest.mark.parametrize("step", [(0.7, 0.9), (1.1, 1.9)])
def test_resampling_by_matrices_is_the_hosts(step):
    image = cv2.GaussianBlur(np.random.default_rng(0).random((90, 120), np.float32), (0, 0), 1)
    window = Window((20.3, 70.6), step, (64, 48))
    rows, columns = window.as_matrices(image.shape)
    assert np.abs(rows @ image @ columns.T - window.cut(image)).max() < 0.02


def graph_in_openvino(program):
    """A second reading of the graph, by a runtime that is not our own interpreter."""
    compiled = ov.Core().compile_model(ov.Core().read_model(program.graph), "CPU")
    return lambda *arrays: compiled(list(arrays))[0]


@pytest.mark.parametrize("runtime", ["pytorch", "openvino"])
def test_the_graph_that_a_gpu_runs_follows_the_cycle_as_the_host_does(runtime, models, monkeypatch):
    """On the processor. It proves the graph and its indices, and nothing about a GPU."""
    monkeypatch.setattr(cycle_graph, "MOST_FRAMES", 12)
    backend = TorchBackend(cuda=False) if runtime == "pytorch" else SimpleNamespace(load_program=graph_in_openvino)
    scout = OpenVinoBackend(in_8_bits=False).load(
        models.manifest.model(SHIPPED_BUNDLE, "scout"), shape := (3, 128, 128)
    )
    graph = cycle_graph.CycleGraph(backend, SHIPPED_BUNDLE / "scout.onnx", shape, scout)
    cine = drawn("NOR")[0]
    pixels = InUnitRange(cine.pixels[::4, :7])
    window = Window.square(np.array(pixels.shape[2:]) / 2 - 0.2, cine.geometry.pixel_mm, 1.25, 128)
    expected, found = (
        follow(pixels, window, with_neighbours(7, 1)) for follow in (partial(follow_on_host, scout), graph)
    )
    assert (found != expected).sum() < 0.01 * (expected > 0).sum()


@pytest.mark.parametrize(
    ("phases", "slices", "pixel_mm", "on_the_gpu"),
    [(25, 14, 1.4, True), (30, 16, 0.68, True), (60, 9, 1.8, True), (133, 4, 2, True), (134, 4, 2, False)],
)
def test_every_call_fits_the_engines_profile_which_is_small(phases, slices, pixel_mm, on_the_gpu, monkeypatch):
    calls, profile = [], cycle_graph.cycle_program(SHIPPED_BUNDLE / "scout.onnx", shape := (3, 160, 160)).shapes
    monkeypatch.setattr(cycle_graph.CycleGraph, "_verify", lambda *_: None)
    monkeypatch.setattr(cycle_graph, "follow_on_host", lambda *_: None)

    def run(*arrays):
        calls.append([array.shape for array in arrays])
        return np.zeros((len(arrays[-1]), 160, 160), np.uint8)

    graph = cycle_graph.CycleGraph(
        SimpleNamespace(load_program=lambda _: run), SHIPPED_BUNDLE / "scout.onnx", shape, None
    )
    pixels = np.broadcast_to(np.float32(0), (phases, slices, 512, 512))
    graph(pixels, Window.square(np.array([256, 256]), (pixel_mm, pixel_mm), 1.25, 160), with_neighbours(slices, 1))
    assert sum(call[-1][0] for call in calls) == (phases * slices if on_the_gpu else 0)
    for call in calls:
        assert all(np.all(np.less_equal(given, most)) for given, (*_, most) in zip(call, profile.values(), strict=True))
    assert 4 * np.prod(profile["frames"][-1]) < 200e6


def test_a_graph_that_disagrees_with_the_host_is_refused(models):
    scout = OpenVinoBackend(in_8_bits=False).load(
        models.manifest.model(SHIPPED_BUNDLE, "scout"), shape := (3, 128, 128)
    )
    reversing = SimpleNamespace(
        load_program=lambda p: lambda *arrays: TorchBackend(False).load_program(p)(*arrays)[::-1]
    )
    with pytest.raises(known_answer.WrongAnswer, match="built-in cycle"):
        cycle_graph.CycleGraph(reversing, SHIPPED_BUNDLE / "scout.onnx", shape, scout)


def capped_at(cap):
    """Without the cap that this process passed on to OpenVINO, if it has one."""
    return {name: value for name, value in os.environ.items() if name != "OV_CPU_MAX_ISA"} | {"ONEDNN_MAX_CPU_ISA": cap}


@with_avx2
@pytest.mark.parametrize(
    ("exam", "cap", "precision"), [("cine", "AVX2", "int8"), ("angio", "AVX2", "int8"), ("cine", "AVX", "f32")]
)
def test_the_networks_give_their_known_answers_with_the_instruction_set_capped(exam, cap, precision):
    load = f"from pipeline.{exam}.models import *; print(load_models(None, Choice('openvino')).backend)"
    assert f", {precision}, " in subprocess.check_output([sys.executable, "-c", load], env=capped_at(cap), text=True)


SUM_OF_ONES = """
import sys, pathlib, numpy
from pipeline.inference.openvino_backend import OpenVinoBackend
print(OpenVinoBackend().load(pathlib.Path(sys.argv[1]), (32, 8, 8))(numpy.ones((1, 32, 8, 8), "f")).min())
"""


@with_avx2
def test_the_greatest_weights_on_the_brightest_values_do_not_overflow_without_vnni(tmp_path):
    graph = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        sum (float[n, 32, 8, 8] images) => (float[n, 16, 6, 6] sums) { sums = Conv(images, weights) }""")
    graph.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((16, 32, 3, 3), np.float32), "weights"))
    onnx.save(graph, model := tmp_path / "sum.onnx")
    int8.ranges_file(model).write_text(json.dumps({"images": [0, 1]}))
    found = subprocess.check_output([sys.executable, "-c", SUM_OF_ONES, model], env=capped_at("AVX2"))
    assert float(found) == pytest.approx(32 * 3 * 3, rel=1e-3)


@with_avx2
def test_a_bundle_runs_in_8_bits_only_with_its_ranges_and_only_if_it_then_answers_rightly(tmp_path):
    assert ", int8, " in load_models(None, Choice()).backend
    bundle = shutil.copytree(SHIPPED_BUNDLE, tmp_path / "bundle")
    manifest = read_manifest(CineManifest, bundle)

    def loaded():
        manifest.model_copy(update={"checksums": checksums(bundle)}).write(bundle)
        return load_models(bundle, Choice())

    narrow = {name: [low / 9, high / 9] for name, (low, high) in json.loads((bundle / RANGES).read_text()).items()}
    (bundle / RANGES).write_text(json.dumps(narrow))
    assert "int8" not in (models := loaded()).backend
    assert "built-in input of unet.onnx" in models.backend_failures[0]
    for path in bundle.glob("*.ranges.json"):
        path.unlink()
    assert "int8" not in (models := loaded()).backend
    assert not models.backend_failures


def test_a_compiled_network_is_kept_and_one_that_is_damaged_is_compiled_again(tmp_path):
    probe = known_answer.read_probe(SHIPPED_BUNDLE)

    def answer(cache=tmp_path):
        return OpenVinoBackend(engine_cache=cache).load(SHIPPED_BUNDLE / "scout.onnx", probe.shape)(probe[None])

    first = answer()
    (engine,) = tmp_path.iterdir()
    written = engine.stat().st_ino
    assert np.array_equal(answer(), first)
    assert engine.stat().st_ino == written
    with engine.open("r+b") as file:
        file.seek(engine.stat().st_size // 2)
        file.write(bytes(50_000))
    assert np.array_equal(answer(), first)
    assert np.array_equal(answer(cache=engine / "not a folder"), first)


@on_tensorrt
def test_tensorrt_reuses_its_cached_engines(tmp_path):
    load_models(None, Choice("tensorrt", engine_cache=tmp_path))
    built = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    load_models(None, Choice("tensorrt", engine_cache=tmp_path))
    assert len(built) == 7
    assert {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == built


BUILD_WITH_SIBLING = """
import sys, tensorrt_rtx
sys.modules["tensorrt"] = tensorrt_rtx
from pathlib import Path
from pipeline.cine.segmentation.cycle_graph import cycle_program
from pipeline.inference.known_answer import read_probe
from pipeline.inference.tensorrt_engine import build_engine, cache_path, network_program
paths, logger = list(map(Path, sys.argv[1:])), tensorrt_rtx.Logger()
programs = [network_program(path, read_probe(path.parent).shape) for path in paths]
programs += [cycle_program(path, (3, 128, 128)) for path in paths if path.stem == "scout"]
for program in programs:
    assert len(build_engine(program, logger)) > len(program.graph) / 2
assert len({cache_path(Path(), program, gpu) for program in programs for gpu in "xy"}) == 2 * (len(paths) + 1)
"""


def test_our_builder_makes_an_engine_from_each_shipped_network():
    """TensorRT for RTX builds without a GPU. This runs no inference."""
    if importlib.util.find_spec("tensorrt_rtx") is None:
        needs.missing("the tensorrt-rtx-cu13 package")
    bundles = (SHIPPED_BUNDLE, ANGIO_BUNDLE, LONG_AXIS_BUNDLE, MENDING_BUNDLE, SCAR_BUNDLE)
    networks = [path for bundle in bundles for path in bundle.glob("*.onnx")]
    assert len(networks) == 9
    built = subprocess.run([sys.executable, "-c", BUILD_WITH_SIBLING, *networks], capture_output=True, text=True)
    assert built.returncode == 0, built.stderr


@pytest.mark.parametrize(
    ("bundle", "size"),
    [(SHIPPED_BUNDLE, 20e6), (ANGIO_BUNDLE, 50e6), (LONG_AXIS_BUNDLE, 2e6), (MENDING_BUNDLE, 3e6), (SCAR_BUNDLE, 3e6)],
    ids=["cine", "angio", "long axis", "mending", "scar"],
)
def test_the_shipped_networks_are_fp16_with_a_dynamic_batch_and_within_their_size(bundle, size):
    for path in bundle.glob("*.onnx"):
        graph = onnx.load(path).graph
        assert {weight.data_type for weight in graph.initializer} == {onnx.TensorProto.FLOAT16}
        assert graph.input[0].type.tensor_type.shape.dim[0].dim_param == "batch"
    assert sum(path.stat().st_size for path in bundle.iterdir()) < size


@pytest.fixture(
    params=[lambda answer: answer[:, :, ::-1], lambda answer: answer * np.nan, lambda answer: answer[[0, 0, 1]]]
)
def broken_openvino(request, monkeypatch):
    real = OpenVinoBackend.load

    def load(*arguments):
        network = real(*arguments)
        return lambda images: request.param(network(images))

    monkeypatch.setattr(OpenVinoBackend, "load", load)
    monkeypatch.setattr(selection, "AUTOMATIC_ORDER", ("openvino", "pytorch"))


@pytest.mark.usefixtures("broken_openvino")
def test_a_back_end_that_answers_wrongly_is_passed_over_loudly_unless_it_was_named(caplog):
    models = load_models(None, Choice())
    assert models.backend.startswith("PyTorch")
    assert "openvino back end FAILED" in models.backend_failures[0]
    assert [record.levelname for record in caplog.records] == ["ERROR"]
    with pytest.raises(UserError, match=r"was asked for and failed: .*built-in input"):
        load_models(None, Choice("openvino"))


def test_a_damaged_bundle_is_refused(tmp_path):
    bundle = shutil.copytree(SHIPPED_BUNDLE, tmp_path / "bundle")
    with (bundle / "unet.onnx").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(UserError, match=r"unet\.onnx fails its checksum"):
        load_models(bundle, Choice())
