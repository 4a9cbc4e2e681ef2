import json
import os
import shutil
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import torch
from helpers import (
    AAA,
    LOCATOR,
    ONE_STEP,
    STROKE,
    TINY_AAA,
    TINY_STROKE,
    bundle_run,
    dice,
    documented_commands,
    listed,
    options,
    run,
    table_of,
)
from ignite.engine import Events
from torch.utils.data import DataLoader

import thrombus
from thrombus import InputError, ThrombusError
from thrombus.aorta.slices import LUMEN
from thrombus.datasets.cases import read_cases
from thrombus.datasets.splits import split_cases
from thrombus.evaluation.held_out import held_out
from thrombus.pipeline.bundle import build, load_runner, parse_config
from thrombus.report.tables import write_csv
from thrombus.training.run import configure, train


def snapshot(module):
    return torch.cat([parameter.detach().flatten()[:50].clone() for parameter in module.parameters()])


def test_training_through_monai_with_a_worker_writes_usable_weights(tmp_path):
    short = ["--epochs", 2, "--steps_per_epoch", 1, "--validation_steps", 1, "--width", 2]
    command = bundle_run(STROKE, "train", "--output_dir", tmp_path, *short)
    assert command.returncode == 0, command.stderr
    assert "epoch 2/2" in command.stdout
    assert load_runner(STROKE, tmp_path / "model.pt").network.card["trained_on"].startswith("simulated")
    assert list(tmp_path.glob("tensorboard/events*"))


def test_the_paper_size_stroke_network_takes_a_step():
    parser = parse_config(STROKE, "train", "paper")
    network, optimizer, loss = (build(parser, key) for key in ("network", "optimizer", "loss"))
    assert type(optimizer) is torch.optim.Adam
    box, label, before = torch.rand(1, 2, 16, 16, 32), torch.zeros(1, 1, 16, 16, 32), snapshot(network)
    label[..., 4:8, 4:8, :] = 1
    loss(network(box), label).backward()
    optimizer.step()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())
    assert not torch.equal(before, snapshot(network))


def test_a_labelled_case_gives_the_papers_five_boxes_round_its_clot(stroke_case, cache, tmp_path):
    paper = {"box_margin_shares": [0.2, 0.3, 0.5, 0.7, 0.9], "cases": listed(tmp_path, stroke_case)}
    batches = build(configure(STROKE, paper | cache), "validate#dataset")
    boxes = {float(box["image"].sum()): box for box in map(batches.__getitem__, range(30))}
    assert len(boxes) == 5
    truth = stroke_case.truth.volumes
    clot_hu = truth["ncct"].array[truth["label"].array > 0].mean()
    for box in boxes.values():
        assert 100 * box["image"][0, 0][box["label"][0, 0] > 0.5].mean() == pytest.approx(clot_hu, abs=3)


def test_the_locators_target_lies_at_the_labels_proximal_end(stroke_case, stroke_result, cache, tmp_path):
    parser = configure(
        LOCATOR,
        ONE_STEP | cache | {"cases": listed(tmp_path, stroke_case), "output_dir": tmp_path, "epochs": 1},
    )
    train(parser)
    to_ncct = np.array(stroke_result.details["alignment"]["atlas_to_ncct"])
    point_mm = to_ncct @ [*build(parser, "train#dataset").cases[0].facts["point_mm"], 1]
    assert np.linalg.norm(point_mm[:3] - stroke_case.point) < 4


def test_folds_are_trained_scored_on_their_own_patients_and_used_together(
    stroke_case, stroke_result, cache, tmp_path
):
    cases, settings = (
        listed(tmp_path, stroke_case, "abcd"),
        TINY_STROKE | cache | {"folds": 2, "learning_rate": 1e-5},
    )
    command = run(
        "train",
        "weighted_sum",
        "--cases",
        cases,
        "--all-folds",
        "--epochs",
        1,
        *options(settings),
        "-o",
        tmp_path / "run",
    )
    assert command.exit_code == 0, command.output
    seen = [set(json.loads(path.read_text())) for path in tmp_path.glob("run/fold*/patients.json")]
    assert (sorted(map(len, seen)), set.union(*seen)) == ([2, 2], set("abcd"))
    for weights, entries in held_out(tmp_path / "run", read_cases(cases)).items():
        assert not {entry.name for entry in entries} & set(
            json.loads(weights.with_name("patients.json").read_text())
        )
    assert len(table_of(tmp_path / "run" / "scores" / "metrics.csv")) == 4
    together = thrombus.segment_stroke(stroke_case["ncct"], stroke_case["cta"], weights=tmp_path / "run")
    assert together.model["trained_on"].startswith("2 folds, the first of 1 labelled case, after simulated")
    assert dice(together.mask, stroke_result.mask) > 0.95


def test_fine_tuning_on_thrombus_alone_keeps_the_lumen(aneurysm_case, aneurysm_result, cache, tmp_path):
    settings = {
        "cases": listed(tmp_path, aneurysm_case),
        "output_dir": tmp_path,
        "epochs": 1,
        "steps_per_epoch": 40,
    }
    parser = configure(
        AAA, TINY_AAA | cache | settings | {"biclstm_share": 0.1, "backbone_batch#batch_size": 6}
    )
    train(parser)
    assert any((build(parser, "validate#dataset")[n]["label"][:, LUMEN] > 0.5).any() for n in range(5))
    tuned = thrombus.segment_aaa(aneurysm_case["cta"], tmp_path / "model.pt")
    assert dice(tuned.volumes["lumen"].array, aneurysm_result.volumes["lumen"].array) > 0.9


def test_a_patient_is_never_on_two_sides(tmp_path):
    rows = [{"case": f"c{i}", "cta": "x", "label": "y", "patient": f"p{i // 2}"} for i in range(24)]
    write_csv(path := tmp_path / "cases.csv", rows)
    left_out = []
    for split in (split_cases(path, fold) for fold in range(4)):
        training, validation = (
            {entry.patient for entry in side} for side in (split.training, split.validation)
        )
        assert (len(training), len(validation), len(split.training)) == (8, 1, 16)
        left_out += {row["patient"] for row in rows} - training - validation
    assert len(left_out) == len(set(left_out)) == 12
    write_csv(path, [rows[0] | {"split": "train"}, rows[1] | {"split": "test"}])
    with pytest.raises(InputError, match="in two splits"):
        split_cases(path)


@pytest.mark.parametrize(
    ("overlays", "settings"),
    [([], {"backbone": name}) for name in ("unet", "unet_plus_plus", "mhed")] + [(["paper"], {})],
)
def test_each_stage_trains_only_its_own_part(tmp_path, overlays, settings):
    parser = configure(
        AAA, TINY_AAA | settings | {"output_dir": tmp_path, "epochs": 1, "steps_per_epoch": 2}, overlays
    )
    network = build(parser, "network")
    states = [(snapshot(network.backbone), snapshot(network.biclstm))]
    train(parser, lambda _: states.append((snapshot(network.backbone), snapshot(network.biclstm))))
    changed = [[not torch.equal(a, b) for a, b in zip(*pair, strict=True)] for pair in pairwise(states)]
    assert changed == [[True, False], [False, True]]


def test_the_3d_comparator_trains_in_one_stage(tmp_path):
    parser = configure(
        AAA, TINY_AAA | {"backbone": "unet_3d", "sequence_length": 1, "epochs": 1, "output_dir": tmp_path}
    )
    before = snapshot(build(parser, "network"))
    train(parser)
    assert not torch.equal(before, snapshot(load_runner(AAA, tmp_path / "model.pt").network))


def test_the_paper_size_aneurysm_model_segments_a_few_slices():
    with torch.inference_mode():
        logits = thrombus.load_network(AAA, "paper")(torch.rand(1, 1, 3, 96, 80))
    assert logits.shape == (1, 2, 3, 96, 80)
    assert logits.isfinite().all()


def test_a_killed_run_resumes_to_the_same_weights_and_is_never_overwritten(tmp_path):
    def trained(folder, watch=None, **changes):
        parser = configure(
            AAA, TINY_AAA | {"output_dir": folder, "epochs": 3, "steps_per_epoch": 2} | changes
        )
        train(parser, watch)
        return snapshot(build(parser, "network"))

    def kill(engine):
        if engine.state.iteration == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "killed", kill)
    with pytest.raises(InputError, match="other cases or settings"):
        trained(tmp_path / "killed", seed=1)
    upgraded = {"network_def#card#version": "9.0"}
    assert torch.equal(trained(tmp_path / "killed", **upgraded), trained(tmp_path / "unbroken"))


def test_a_bad_case_or_loss_is_named_and_costs_no_checkpoint(aneurysm_case, cache, tmp_path):
    settings = (
        TINY_AAA | cache | {"cases": listed(tmp_path, aneurysm_case), "output_dir": tmp_path, "epochs": 2}
    )
    trainer = build(configure(AAA, settings), "train#trainer")
    trainer.on(Events.EPOCH_STARTED(once=2))(
        lambda: setattr(trainer, "loss_function", lambda a, _: a.sum() * np.nan)
    )
    with pytest.raises(ThrombusError, match=r"loss is nan at step 2, on [ab]\."):
        trainer.run()
    torch.set_flush_denormal(False)
    assert torch.load(tmp_path / "checkpoint.pt")["epoch"] == 1
    write_csv(
        settings["cases"], [{"case": name} | aneurysm_case.row | {"label": "lost.nii"} for name in "ab"]
    )
    with pytest.raises(InputError, match=r"case [ab]: .*lost\.nii"):
        train(configure(AAA, settings))


def test_a_sweep_stops_at_its_budget_and_carries_on(tmp_path):
    sweep = ["sweep", "unet", "--epochs", 1, *options(TINY_STROKE | {"width": 2}), "-o", tmp_path]
    assert "no trial has finished" in run(*sweep, "--minutes", 0).stderr
    assert run(*sweep, "--minutes", 5, "--trials", 2).exit_code == 0
    found = json.loads((tmp_path / "sweep.json").read_text())
    assert [trial["trial"] for trial in found["trials"] if trial["validation"] is not None] == [0, 1]
    assert all(1e-4 <= t["learning_rate"] <= 0.1 and 10 <= t["class_weight"] <= 50 for t in found["trials"])
    assert (tmp_path / "model.pt").read_bytes() == (
        tmp_path / f"trial{found['best']}" / "model.pt"
    ).read_bytes()


RANK_SCRIPT = """
import json, sys, torch
from thrombus.pipeline.bundle import build
from thrombus.training.run import configure, train
parser, seen = configure("aaa", json.loads(sys.argv[1]), ["multi_gpu_train"]), []
train(parser, lambda engine: seen.append(float(engine.state.batch["image"].sum())))
weights = torch.cat([p.flatten() for p in build(parser, "network").parameters()])
torch.save((seen, weights), f"rank{torch.distributed.get_rank()}.pt")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_split_the_data_stay_in_step_and_write_one_checkpoint(tmp_path):
    (tmp_path / "rank.py").write_text(RANK_SCRIPT)
    settings = TINY_AAA | {"epochs": 2, "output_dir": "run", "rendezvous": (tmp_path / "store").as_uri()}
    # With file stores for both torchrun and the group, nothing listens beyond loopback.
    meeting = ["--rdzv-backend=c10d", f"--rdzv-endpoint={tmp_path / 'agents'}", "--rdzv-conf=store_type=file"]
    command = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--local-addr=127.0.0.1",
        *meeting,
    ]
    environment = os.environ | {
        "GLOO_SOCKET_IFNAME": "lo",
        "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1",
        "CUDA_VISIBLE_DEVICES": "",
    }
    subprocess.run([*command, "rank.py", json.dumps(settings)], cwd=tmp_path, env=environment, check=True)
    (first_seen, first), (second_seen, second) = (torch.load(tmp_path / f"rank{n}.pt") for n in (0, 1))
    assert torch.equal(first, second)
    assert len({*first_seen, *second_seen}) == 4
    assert sorted(path.name for path in tmp_path.glob("run/*.pt")) == ["checkpoint.pt", "last.pt", "model.pt"]


def test_a_spawned_worker_draws_the_same_batches():
    batches = build(configure(STROKE, TINY_STROKE), "validate#dataset")
    [from_worker] = DataLoader(batches, batch_size=None, num_workers=1, multiprocessing_context="spawn")
    assert torch.equal(from_worker["image"], batches[0]["image"])


def test_the_manuals_way_from_dicom_to_a_scored_model(
    stroke_case, stroke_study, cache, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for patient in "abc":
        for name, series in (("ncct", "SE3"), ("cta", "SE4")):
            shutil.copytree(stroke_study / series, tmp_path / "cohort" / patient / name)
        shutil.copy(stroke_case["label"], tmp_path / "cohort" / patient / "clot.nii.gz")
    for _, *arguments in documented_commands("training.md", "From labelled scans to a scored model"):
        quicker = (
            ["--epochs", 1, *options(TINY_STROKE | {"learning_rate": 1e-5})]
            if arguments[0] == "train"
            else []
        )
        command = run(*arguments, *quicker)
        assert command.exit_code == 0, command.output
        if arguments[0] == "import":  # what the manual asks for next
            rows = table_of(tmp_path / "cases.csv")
            write_csv(tmp_path / "cases.csv", [row | {"split": "train"} for row in rows[:2]])
            write_csv(tmp_path / "test.csv", rows[2:])
    [row] = table_of(tmp_path / "scores" / "metrics.csv")
    assert (float(row["dice"]) > 0.5, row["trained_on"].startswith("1 labelled case")) == (True, True)
