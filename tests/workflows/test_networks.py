import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from spicula import InputError
from spicula.core.geometry import Volume
from spicula.core.nodule import Nodule
from spicula.core.phantoms import lung_crop
from spicula.features.context import Context
from spicula.features.settings import Settings
from spicula.io.images import write_volume
from spicula.models.patches import PATCHES
from spicula.workflows import networks
from spicula.workflows.study import study

# Where the published VGG-19 has its convolutions, and the pooling after them.
VGG19_LAYERS = (0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28, 30, 32, 34)
VGG19_POOLED = (2, 7, 16, 25, 34)
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
PATCH = np.random.default_rng(1).uniform(-1100, 500, (1, 40, 40)).astype("f4")


@pytest.fixture(scope="module")
def transformers(torch):
    return pytest.importorskip("transformers", reason="needs Transformers")


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Solid and ground-glass nodules of like sizes, with a locked test set."""
    folder, rows = tmp_path_factory.mktemp("networks"), []
    for n in range(24):
        stretch = tuple(np.random.default_rng(n).uniform(0.8, 1.3, 3))
        phantom = lung_crop(
            11, hu=40 if n % 2 else -500, stretch=stretch, size_mm=30, seed=n, vessels=False
        )
        write_volume(phantom.hu, folder / f"{n}.nii")
        write_volume(
            Volume(phantom.masks[0].values.astype("u1"), phantom.hu.grid), folder / f"m{n}.nii"
        )
        rows.append((n, n, f"{n}.nii", f"m{n}.nii", n % 2, "train" if n < 18 else "test"))
    table = pd.DataFrame(rows, columns=["id", "patient", "image", "mask", "label", "split"])
    table.to_csv(folder / "cohort.csv", index=False)
    table[18:].to_csv(folder / "test.csv", index=False)
    return folder


def save_vgg19(torch, folder, widths=(8, 8, 16, 16, 32), pixels=64):
    """Random weights in the layout of timm/vgg19.tv_in1k."""
    from safetensors.torch import save_file

    rng, before = torch.Generator().manual_seed(0), 3
    weights = {"pre_logits.fc1.weight": torch.zeros(4, widths[-1], 7, 7)}
    weights["head.fc.weight"] = torch.zeros(1000, 4)
    for layer in VGG19_LAYERS:
        after = widths[sum(layer > pooled for pooled in VGG19_POOLED)]
        kernel = torch.randn(after, before, 3, 3, generator=rng) * (2 / 9 / before) ** 0.5
        weights[f"features.{layer}.weight"] = kernel
        weights[f"features.{layer}.bias"] = 0.1 * torch.rand(after, generator=rng)
        before = after
    folder.mkdir(parents=True)
    save_file(weights, folder / "model.safetensors")
    images = {"input_size": [3, pixels, pixels], "mean": MEAN, "std": STD}
    (folder / "config.json").write_text(
        json.dumps({"architecture": "vgg19", "pretrained_cfg": images})
    )
    return weights


def as_image(torch, pixels):
    import cv2

    grey = cv2.resize((np.clip(PATCH[0], -1000, 400) + 1000) / 1400, (pixels, pixels))
    return torch.tensor(np.stack([(grey - m) / s for m, s in zip(MEAN, STD, strict=True)]))[None]


def features_of(model):
    from spicula.studies.networks.checkpoint import find_checkpoint
    from spicula.studies.networks.transfer import Extractor

    return Extractor(find_checkpoint(str(model)))(PATCH)


def check_saved_model(result, labelled, out):
    """`predict` and `analyze` give the study's scores where the deep extra cannot be imported."""
    assert result.auc == 1
    for name in ("torch", "transformers", "huggingface_hub", "safetensors"):
        (out / f"{name}.py").write_text("raise ImportError")
    for arguments in (
        ["predict", "test.csv", "-o", out / "scores.csv", "--jobs", "1"],
        ["analyze", "18.nii", "--mask", "m18.nii", "-o", out / "one"],
    ):
        command = [sys.executable, "-m", "spicula", *arguments, "--model", out / "model.spicula"]
        subprocess.run(command, cwd=labelled, env=os.environ | {"PYTHONPATH": str(out)}, check=True)
    expected = result.predictions["score"].to_numpy()
    assert pd.read_csv(out / "scores.csv")["score"].to_numpy() == pytest.approx(expected, abs=1e-4)
    analysed = json.loads((out / "one" / "result.json").read_text("utf-8"))["score"]
    assert analysed == pytest.approx(expected[0], abs=1e-4)


def test_patches_follow_the_nodule_whatever_the_crop_and_settings():
    phantom = lung_crop(
        12, offset_mm=(7, -5, 3), size_mm=70, spacing_zyx=(2, 0.8, 0.8), vessels=False
    )

    def cut(margin_mm, settings):
        context = Context(Nodule.from_scan(phantom.scan, phantom.masks[0], margin_mm), settings)
        return [PATCHES[name](context) for name in ("slices", "slice_shares", "largest_slice")]

    slices, shares, largest = patches = cut(50, Settings())
    assert len(slices) == pytest.approx(12, abs=1)
    solid = np.argwhere(largest[0, 10:30, 10:30] > -400) + 10
    assert solid.mean(axis=0) == pytest.approx([20, 20], abs=0.6)
    assert len(solid) == pytest.approx(np.pi * 6**2, rel=0.1)
    # A ball's middle millimetre holds 3 / 4r of it.
    assert (shares.sum(), shares.max()) == pytest.approx((1, 0.75 / 6), abs=0.015)
    for ours, other in zip(patches, cut(21, Settings(spacing_mm=2.5)), strict=True):
        assert other == pytest.approx(ours, abs=0.01)


def test_lenet_learns_and_its_model_runs_without_pytorch(torch, labelled, tmp_path):
    recipe = tmp_path / "short.toml"
    recipe.write_text('extends = "lenet"\n[network]\nepochs = 120\nstages = 3')
    result = study(labelled / "cohort.csv", recipe=recipe, out=tmp_path, jobs=1)
    assert "3 stages" in (tmp_path / "report.html").read_text("utf-8")
    check_saved_model(result, labelled, tmp_path)


def test_lenet_goes_by_its_seed_and_pools_slices_by_area(torch):
    from spicula.studies.networks.lenet import LeNetLearner
    from spicula.studies.networks.options import LeNetOptions

    def nodules(*shares):
        slices = np.concatenate([PATCH, PATCH - 500])
        return np.array([{"slices": slices, "slice_shares": np.array([s])} for s in shares], object)

    inputs, y = nodules([1, 0], [0, 1], [0.25, 0.75]), np.array([True, False, False])
    learner, state = LeNetLearner(LeNetOptions(epochs=50)), torch.get_rng_state()
    first, again, other = (
        learner.train(inputs, y, y, learner.candidates, seed)[0].margin(inputs)
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert first[2] == pytest.approx(0.25 * first[0] + 0.75 * first[1])
    assert torch.equal(torch.get_rng_state(), state)


def test_transfer_takes_vgg19_from_the_hub_s_cache_and_runs_without_pytorch(
    torch, transformers, labelled, tmp_path, monkeypatch
):
    repository, commit = tmp_path / "hub" / "models--timm--vgg19.tv_in1k", "0" * 40
    save_vgg19(torch, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    result = study(labelled / "cohort.csv", recipe="transfer", out=tmp_path, jobs=1)
    assert "timm/vgg19.tv_in1k" in (tmp_path / "report.html").read_text("utf-8")
    check_saved_model(result, labelled, tmp_path)
    with pytest.raises(InputError, match=r"'timm/vgg16.tv_in1k' is no folder.*microsoft/resnet-50"):
        networks.check_network({"kind": "transfer", "model": "timm/vgg16.tv_in1k"})


def test_full_size_vgg19_gives_the_mean_of_its_last_maps(torch, transformers, tmp_path):
    weights = save_vgg19(torch, tmp_path / "vgg", (64, 128, 256, 512, 512), 224)
    maps, functional = as_image(torch, 224).float(), torch.nn.functional
    for layer in VGG19_LAYERS:
        kernel, bias = (weights[f"features.{layer}.{name}"] for name in ("weight", "bias"))
        maps = functional.conv2d(maps, kernel, bias, padding=1).relu()
        maps = functional.max_pool2d(maps, 2) if layer in VGG19_POOLED else maps
    assert maps.shape == (1, 512, 7, 7)
    assert features_of(tmp_path / "vgg") == pytest.approx(maps.mean((0, 2, 3)).numpy(), abs=1e-3)


def test_a_transformer_in_a_folder_gives_the_mean_of_its_tokens(torch, transformers, tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.ViTConfig(image_size=32, intermediate_size=16, **sizes)
    network = transformers.ViTForImageClassification(config).eval()
    network.save_pretrained(tmp_path)
    tokens = network.vit(as_image(torch, 32).float()).last_hidden_state
    assert features_of(tmp_path) == pytest.approx(tokens.mean((0, 1)).tolist(), abs=1e-4)

    # Transformers would make up the second layer's weights.
    config.num_hidden_layers = 2
    config.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="lacks weights"):
        features_of(tmp_path)


def test_timm_s_resnet_matches_the_same_weights_in_transformers(transformers):
    from spicula.studies.networks.checkpoint import find_checkpoint

    try:
        found = [find_checkpoint(name) for name in ("timm/resnet50.a1_in1k", "microsoft/resnet-50")]
    except InputError:
        pytest.skip("needs Hugging Face: timm/resnet50.a1_in1k and microsoft/resnet-50")
    ours, theirs = (features_of(checkpoint.folder) for checkpoint in found)
    assert ours.shape == (2048,) and ours.any()
    assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.safetensors", None, "needs a config.json and a model.safetensors"),
        ("model.safetensors", "cut short", "cannot give features"),
        ("config.json", "{", "cannot be read"),
        ("config.json", '{"model_type": "unheard-of"}', "cannot give features"),
    ],
)
def test_a_faulty_folder_is_refused(torch, transformers, tmp_path, name, content, message):
    save_vgg19(torch, tmp_path / "vgg")
    file = tmp_path / "vgg" / name
    file.write_text(content) if content else file.unlink()
    with pytest.raises(InputError, match=message):
        features_of(tmp_path / "vgg")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "needs kind"),
        ({"kind": "lenet", "epoch": 5}, "no key 'epoch'. It has: stages, epochs"),
        ({"kind": "transfer", "trees": 0}, "trees: Input should be greater"),
        ({"kind": "lenet"}, r'pip install "\.\[deep\]"'),
    ],
)
def test_faults_in_the_recipe_and_a_missing_extra_are_refused(table, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=message):
        networks.check_network(table)
