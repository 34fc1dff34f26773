"""Lightning under its two names, Fabric, and torchvision's own operators, each against the CPU."""

import copy
import gc
import pickle
import warnings

import pytest
import torch
from helpers import run_python
from libraries import DEFAULT, QUIET, pairs, regression, run_recipe, weights
from torch.testing import assert_close

warnings.filterwarnings("error", "vktune does not understand")
pytestmark = pytest.mark.filterwarnings("ignore", "error:vktune does not understand", "error:.*CUDA is not available")

import lightning  # noqa: E402
import lightning_fabric  # noqa: E402
import pytorch_lightning  # noqa: E402
from torchvision import ops  # noqa: E402
from torchvision.models import detection  # noqa: E402

PACKAGES = pytest.mark.parametrize("package", [lightning.pytorch, pytorch_lightning], ids=lambda each: each.__name__)
FABRICS = pytest.mark.parametrize("package", [lightning.fabric, lightning_fabric], ids=lambda each: each.__name__)
PRECISIONS = pytest.mark.parametrize(
    ("precision", "dtype", "tolerance"),
    [
        ("32-true", torch.float32, 1e-5),
        ("16-mixed", torch.float16, 2e-3),
        ("bf16-mixed", torch.bfloat16, 2e-2),
        ("bf16-true", torch.bfloat16, 2e-2),
    ],
)


def batches():
    return torch.utils.data.DataLoader(pairs(), batch_size=4)


def start_scale_low(precision):
    """So that no step is skipped."""
    if precision.precision == "16-mixed":
        assert precision.scaler.is_enabled()
        precision.scaler._init_scale = 64.0


def fit(package, checkpoint=None, **options):
    model, trainer = regression(package)(), package.Trainer(**{"max_epochs": 1, "devices": 1} | QUIET | options)
    start_scale_low(trainer.precision_plugin)
    trainer.fit(model, batches(), ckpt_path=checkpoint)
    return model, trainer


@PACKAGES
@PRECISIONS
def test_lightning_trains_as_on_the_cpu(package, precision, dtype, tolerance):
    ours, theirs = fit(package, accelerator="vk", precision=precision)[0], fit(package, accelerator="cpu")[0]
    assert (ours.seen, theirs.seen) == ({("vk", dtype)}, {("cpu", torch.float32)})
    assert_close(weights(ours), weights(theirs), atol=tolerance, rtol=0, check_dtype=False)


@FABRICS
@PRECISIONS
def test_fabric_trains_as_on_the_cpu(package, precision, dtype, tolerance, tmp_path):
    def train(**options):
        fabric, model = package.Fabric(devices=1, **options), regression(lightning)()
        start_scale_low(fabric.strategy.precision)
        model.layer.register_forward_hook(lambda _, __, result: model.seen.add((result.device.type, result.dtype)))
        layer, optimizer = fabric.setup(model.layer, model.configure_optimizers())
        for inputs, targets in fabric.setup_dataloaders(batches()):
            optimizer.zero_grad()
            fabric.backward(torch.nn.functional.mse_loss(layer(inputs), targets))
            optimizer.step()
        fabric.save(tmp_path / "state", {"layer": layer})
        torch.nn.init.zeros_(layer.weight)
        fabric.load(tmp_path / "state", {"layer": layer})
        return model

    ours, theirs = train(accelerator="vk", precision=precision), train(accelerator="cpu")
    assert (ours.seen, theirs.seen) == ({("vk", dtype)}, {("cpu", torch.float32)})
    assert_close(weights(ours), weights(theirs), atol=tolerance, rtol=0, check_dtype=False)


@pytest.mark.parametrize(
    "make", [lightning.Trainer, pytorch_lightning.Trainer, lightning.Fabric, lightning_fabric.Fabric]
)
def test_the_device_that_lightning_takes(make, monkeypatch):
    def device(**options):
        return make(**options).strategy.root_device

    assert device().type == device(accelerator="gpu").type == DEFAULT
    assert device(accelerator="cpu").type == "cpu"
    assert {device(accelerator="vk", devices=each) for each in ("auto", 1, "1", -1, [0], "0,")} == {
        torch.device("vk:0")
    }
    for wrong in (99, [99], [-1], "0,99"):
        with pytest.raises(ValueError, match="does not fit this machine"):
            device(accelerator="vk", devices=wrong)
    with pytest.raises(TypeError, match="neither a count nor a list"):
        device(accelerator="vk", devices=[0.5])

    chosen = make(accelerator="vk", devices=1)
    assert type(pickle.loads(pickle.dumps(chosen.accelerator))) is type(chosen.accelerator)
    assert make(strategy=type(chosen.strategy)("vk:0")).accelerator.name() == "vk"
    if DEFAULT == "vk":
        assert make(strategy=type(chosen.strategy)("cpu")).accelerator.name() == "cpu"
        monkeypatch.setattr(torch.xpu, "is_available", lambda: True)
        assert device().type == "cpu"


@PACKAGES
def test_lightning_resumes_from_a_checkpoint(package, tmp_path):
    options = {"accelerator": "vk", "precision": "16-mixed"}
    first, trainer = fit(package, **options)
    trainer.save_checkpoint(tmp_path / "first.ckpt")
    assert_close(weights(type(first).load_from_checkpoint(tmp_path / "first.ckpt")), weights(first), atol=0, rtol=0)
    resumed, unbroken = (fit(package, each, max_epochs=2, **options)[0] for each in (tmp_path / "first.ckpt", None))
    assert_close(weights(resumed), weights(unbroken), atol=0, rtol=0)


@PACKAGES
def test_lightning_isolates_the_random_state_of_vk(package):
    with package.utilities.seed.isolate_rng():
        inside = torch.rand(4, device="vk")
    assert torch.equal(torch.rand(4, device="vk"), inside)


def test_lightning_finds_a_batch_size_that_fits(tmp_path):
    class Hungry(regression(lightning)):
        batch_size = 1

        def train_dataloader(self):
            return torch.utils.data.DataLoader(pairs(), batch_size=self.batch_size)

        def training_step(self, batch):
            torch.empty(1 << 46 if len(batch[0]) > 4 else 0, dtype=torch.uint8, device="vk")
            return super().training_step(batch)

    gc.freeze()  # the search asks for many collections
    trainer = lightning.Trainer(accelerator="vk", devices=1, default_root_dir=tmp_path, max_epochs=1, **QUIET)
    assert lightning.pytorch.tuner.Tuner(trainer).scale_batch_size(Hungry(), init_val=4, steps_per_trial=1) == 4


def test_the_recipe_for_lightning(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trainer = run_recipe("Lightning", dataset=pairs())["trainer"]
    assert (trainer.strategy.root_device.type, trainer.global_step) == ("vk", 4)


# torchvision


def regions():
    return torch.tensor([[0, 0.5, 1, 9, 10.5], [0, 2, 3.25, 11, 7]])


OPERATORS = {
    "deform_conv2d": (
        lambda x, offset, weight, bias, mask: ops.deform_conv2d(x, offset, weight, bias, mask=mask),
        lambda: [torch.randn(each) for each in [(1, 4, 12, 12), (1, 18, 10, 10), (2, 4, 3, 3), (2,), (1, 9, 10, 10)]],
    ),
} | {
    each.__name__: (
        lambda x, rois, each=each: each(x, rois.detach(), 2, 0.9),
        lambda: [torch.randn(1, 4, 12, 12), regions()],
    )
    for each in (ops.roi_align, ops.roi_pool, ops.ps_roi_align, ops.ps_roi_pool)
}


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("is_autocast", [False, True], ids=["plain", "autocast"])
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_an_operator_of_torchvision_rounds_only_its_results(name, is_autocast, dtype):
    def run(inputs):
        with torch.autocast("vk", enabled=is_autocast):
            result = function(*[each.requires_grad_() for each in inputs])
        result.backward(torch.arange(result.numel()).remainder(5).view(result.shape).to(result))
        return [result.detach(), *(each.grad for each in inputs if each.grad is not None)]

    function, make = OPERATORS[name]
    # Under autocast, only the features have come out of a layer.
    others = torch.promote_types(dtype, torch.float32) if is_autocast else dtype
    inputs = [each.to(others if index else dtype) for index, each in enumerate(make())]
    ours = run([each.to("vk") for each in inputs])
    theirs = run([each.to(torch.promote_types(dtype, torch.float32)) for each in inputs])
    assert (ours[0].device.type, ours[0].dtype) == ("vk", dtype)
    assert_close([each.cpu() for each in ours], [each.to(mine.dtype) for each, mine in zip(theirs, ours, strict=True)])


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_nms_keeps_the_boxes_that_the_cpu_keeps(dtype):
    corners = 100 * torch.rand(40, 2)
    boxes, scores = torch.cat([corners, corners + 300], 1).to(dtype), torch.randperm(40).to(dtype)  # areas overflow f16
    theirs = ops.nms(boxes.double(), scores.double(), 0.7)
    assert 1 < len(theirs) < 40
    assert_close(ops.nms(boxes.to("vk"), scores.to("vk"), 0.7).cpu(), theirs)
    with torch.autocast("vk"):
        assert_close(
            ops.nms(boxes.to("vk", torch.promote_types(dtype, torch.float32)), scores.to("vk"), 0.7).cpu(), theirs
        )


@pytest.mark.parametrize("imports", ["torchvision, vktune.torch", "vktune.torch, torchvision"])
def test_the_operators_of_torchvision_get_kernels_in_either_order_of_imports(imports):
    call = "torchvision.ops.roi_align(torch.ones(1, 1, 4, 4, device='vk'), [torch.ones(1, 4, device='vk')], 1)"
    finished = run_python("-c", f"import torch, {imports}; print({call}.item())", VKTUNE_FALLBACK="error")
    assert finished.stdout == "1.0\n", finished.stderr


def faster_rcnn():
    backbone = torch.nn.Conv2d(3, 4, 8, stride=8)
    backbone.out_channels = 4
    return detection.FasterRCNN(
        backbone,
        min_size=32,
        max_size=32,
        rpn_anchor_generator=detection.rpn.AnchorGenerator(((16,),), ((1.0,),)),
        box_roi_pool=ops.MultiScaleRoIAlign(["0"], 2, 2),
        box_head=detection.faster_rcnn.TwoMLPHead(16, 8),
        box_predictor=detection.faster_rcnn.FastRCNNPredictor(8, 2),
    )


@pytest.mark.parametrize(("is_autocast", "tolerance"), [(False, 1e-4), (True, 2e-2)], ids=["plain", "autocast"])
def test_faster_rcnn_detects_and_trains_as_on_the_cpu(is_autocast, tolerance):
    def run(device):
        model, images = copy.deepcopy(original).to(device), [image.to(device)]
        target = {"boxes": torch.tensor([[2.0, 3, 17, 18]], device=device), "labels": torch.tensor([1], device=device)}
        with torch.autocast("vk", enabled=is_autocast):
            losses = model(images, [target])  # with so few anchors, its random samples hold them all
            with torch.no_grad():
                found = model.eval()(images)[0]
        sum(losses.values()).backward()
        assert len(found["boxes"]) > 3
        # Rounding may reorder boxes of nearly equal scores.
        return losses, model.backbone.weight.grad, found["boxes"].sort(0).values / 32, found["scores"]

    original, image = faster_rcnn(), torch.rand(3, 32, 32)
    assert_close(run("vk"), run("cpu"), atol=tolerance, rtol=tolerance, check_device=False, check_dtype=False)


def test_the_recipe_for_torchvision(monkeypatch):
    """With a small model in place of the real one."""
    monkeypatch.setattr(detection, "fasterrcnn_mobilenet_v3_large_320_fpn", lambda weights_backbone: faster_rcnn())
    assert run_recipe("torchvision")["detections"][0]["boxes"].device.type == "vk"
