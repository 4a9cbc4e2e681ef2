from itertools import pairwise

import numpy as np
import pytest
import torch
from helpers import AAA, STROKE, bundle_run
from ignite.engine import Events
from torch.utils.data import DataLoader

import thrombus
from thrombus import InputError
from thrombus.datasets.splits import training_and_validation
from thrombus.nets.weights import read_weights
from thrombus.pipeline.bundle import build, load_runner, parse_config
from thrombus.report.tables import write_csv

ONE_STEP = {"steps_per_epoch": 1, "validation_steps": 1}
TINY_AAA = {"backbone_batch#batch_size": 2, "backbone_batch#size": 64, "biclstm_batch#size": 64, **ONE_STEP}


def snapshot(module):
    return torch.cat([parameter.detach().flatten()[:50].clone() for parameter in module.parameters()])


def test_stroke_training_through_monai_writes_usable_weights(tmp_path):
    options = ["--output_dir", tmp_path, "--epochs", 2, "--steps_per_epoch", 1, "--validation_steps", 1]
    run = bundle_run(STROKE, "train", *options, "--width", 2)
    assert run.returncode == 0, run.stderr
    assert "epoch 2/2" in run.stdout
    assert load_runner(STROKE, tmp_path / "model.pt").network.card["trained_on"].startswith("simulated")


def test_the_paper_size_stroke_network_takes_a_step(tmp_path):
    parser = parse_config(STROKE, "train", "paper", output_dir=str(tmp_path))
    network, optimizer, loss = (build(parser, key) for key in ("network", "optimizer", "loss"))
    assert type(optimizer) is torch.optim.Adam
    box, label, before = torch.rand(1, 2, 16, 16, 32), torch.zeros(1, 1, 16, 16, 32), snapshot(network)
    label[..., 4:8, 4:8, :] = 1
    loss(network(box), label).backward()
    optimizer.step()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())
    assert not torch.equal(before, snapshot(network))


def test_labelled_cases_give_five_boxes_that_show_their_clot(stroke_case, tmp_path):
    row = {column: stroke_case[column] for column in ("ncct", "cta", "label")} | stroke_case.truth.facts
    write_csv(cases := tmp_path / "cases.csv", [{"case": name} | row for name in "ab"])
    parser = parse_config(
        STROKE, "train", cases=str(cases), output_dir=str(tmp_path), width=2, epochs=1, **ONE_STEP
    )
    draw = build(parser, "labelled").training
    boxes = {id(box): box for box in (draw(np.random.default_rng(seed)) for seed in range(50))}
    assert len(boxes) == 5
    truth = stroke_case.truth.volumes
    clot_hu = truth["ncct"].array[truth["label"].array > 0].mean()
    for box in boxes.values():
        assert 100 * box["image"][0, 0][box["label"][0, 0]].mean() == pytest.approx(clot_hu, abs=3)
    build(parser, "train#trainer").run()
    assert read_weights(tmp_path / "model.pt")[1]["trained_on"] == "labelled cases from cases.csv"


def test_a_patient_is_never_in_two_splits(tmp_path):
    rows = [{"case": f"c{i}", "cta": "x", "label": "y", "patient": f"p{i // 2}"} for i in range(24)]
    write_csv(path := tmp_path / "cases.csv", rows)
    training, validation = training_and_validation(path)
    assert (len(training), {entry.patient for entry in validation}) == (20, {"p1", "p11"})
    write_csv(path, [rows[0] | {"split": "train"}, rows[1] | {"split": "test"}])
    with pytest.raises(InputError, match="in two splits"):
        training_and_validation(path)


@pytest.mark.parametrize(
    ("configs", "settings"),
    [(["train"], {"backbone": name}) for name in ("unet", "unet_plus_plus", "mhed")]
    + [(["train", "paper"], {})],
)
def test_each_stage_trains_only_its_own_part(tmp_path, configs, settings):
    stages = {"backbone_epochs": 1, "biclstm_epochs": 1, "train#handlers#5#interval": 9}
    parser = parse_config(AAA, *configs, output_dir=str(tmp_path), **TINY_AAA, **stages, **settings)
    network, trainer = build(parser, "network"), build(parser, "train#trainer")
    states = [(snapshot(network.backbone), snapshot(network.biclstm))]
    trainer.on(Events.EPOCH_COMPLETED)(
        lambda: states.append((snapshot(network.backbone), snapshot(network.biclstm)))
    )
    trainer.run()
    changed = [[not torch.equal(a, b) for a, b in zip(*pair, strict=True)] for pair in pairwise(states)]
    assert changed == [[True, False], [False, True]]
    assert trainer.optimizer is build(parser, "biclstm_optimizer")


def test_the_3d_comparator_trains_in_one_stage(tmp_path):
    settings = {"backbone": "unet_3d", "sequence_length": 1, "backbone_epochs": 1}
    parser = parse_config(AAA, "train", output_dir=str(tmp_path), **TINY_AAA, **settings)
    before = snapshot(build(parser, "network"))
    build(parser, "train#trainer").run()
    assert not torch.equal(before, snapshot(load_runner(AAA, tmp_path / "model.pt").network))


def test_the_paper_size_aneurysm_model_segments_a_few_slices():
    with torch.inference_mode():
        logits = thrombus.load_network(AAA, "paper")(torch.rand(1, 1, 3, 96, 80))
    assert logits.shape == (1, 2, 3, 96, 80)
    assert logits.isfinite().all()


def test_a_stopped_run_resumes_to_the_same_weights_and_is_never_overwritten(tmp_path):
    def train(folder, *, stop_after=None, resume=False):
        torch.manual_seed(0)
        stages = {"backbone_epochs": 2, "biclstm_epochs": 1, "train#handlers#5#interval": 9}
        parser = parse_config(AAA, "train", output_dir=str(folder), resume=resume, **TINY_AAA, **stages)
        trainer = build(parser, "train#trainer")
        if stop_after:
            trainer.add_event_handler(Events.EPOCH_COMPLETED(once=stop_after), trainer.terminate)
        trainer.run()
        return snapshot(build(parser, "network"))

    unbroken = train(tmp_path / "unbroken")
    assert not torch.equal(train(tmp_path / "stopped", stop_after=1), unbroken)
    with pytest.raises(InputError, match="already here"):
        train(tmp_path / "stopped")
    assert torch.equal(train(tmp_path / "stopped", resume=True), unbroken)


def test_a_spawned_worker_draws_the_same_batches():
    batches = build(parse_config(STROKE, "train", batch_voxels=1, **ONE_STEP), "train#dataset")
    [from_worker] = DataLoader(batches, batch_size=None, num_workers=1, multiprocessing_context="spawn")
    assert torch.equal(from_worker["image"], batches[0]["image"])
