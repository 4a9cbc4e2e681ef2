import pytest
import torch
from helpers import AAA, LOCATOR, STROKE, STROKES
from torch.nn import functional

import thrombus
from thrombus import InputError
from thrombus.bundles.aaa_thrombus_biclstm.scripts.losses import FocalDiceLoss
from thrombus.bundles.aaa_thrombus_biclstm.scripts.network import BiClstmNetwork
from thrombus.bundles.stroke_thrombus_weighted_sum.scripts.network import PerChannelSum, WeightedSumUNet
from thrombus.nets.conv3d import Conv3d
from thrombus.nets.convlstm import ConvLstm
from thrombus.nets.weights import save_weights
from thrombus.pipeline.bundle import load_runner, parse_config
from thrombus.pipeline.catalogue import find_bundle
from thrombus.training.muon import orthogonalise


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def millions(network):
    return round(sum(parameter.numel() for parameter in network.parameters()) / 1e6, 2)


def small_aneurysm_network(backbone="unet", sequence_length=5):
    return BiClstmNetwork(
        channels=1,
        backbone=backbone,
        features=[8] * 5,
        filters=8,
        sequence_length=sequence_length,
        corrects_map=False,
        mask_rcnn={"resnet": "resnet18", "proposals": 8},
        precision="float32",
    ).eval()


def test_the_papers_parameter_counts():
    with torch.device("meta"):
        sized = [
            parse_config(name, "inference", "paper").get_parsed_content("network_def") for name in STROKES
        ]
        assert list(map(millions, sized)) == [97.05, 115.16, 96.35, 82.30, 82.30]
        assert millions(WeightedSumUNet(width=64, normalise=True)) == 96.36


def test_per_channel_fusion_is_equation_1():
    fusion = PerChannelSum(2)
    fusion.weights.data = torch.tensor([[1.0, 2.0], [10.0, 20.0]])
    fused = fusion(torch.tensor([3.0, 4.0]).view(1, 2, 1, 1, 1), torch.tensor([5.0, 6.0]).view(1, 2, 1, 1, 1))
    assert fused.flatten().tolist() == [53, 128]


@pytest.mark.parametrize(("width", "fusion"), [(3, "per_channel"), (8, "dense")])
def test_any_width_behaves_alike_in_training_and_inference(width, fusion):
    network = WeightedSumUNet(width=width, fusion=fusion, normalise=True, precision="float32")
    box = torch.rand(1, 2, 32, 16, 48)
    assert network(box).shape == (1, 1, 32, 16, 48)
    torch.testing.assert_close(network.train()(box), network.eval()(box), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("batch", "depth", "bfloat16"), [(1, 6, False), (2, 2, True)])
def test_the_convolution_has_the_stock_gradient_on_each_of_its_own_paths(batch, depth, bfloat16):
    layer = Conv3d(64, 64, 3, padding=1).to(memory_format=torch.channels_last_3d)
    box = torch.randn(batch, 64, depth, 3, 3).contiguous(memory_format=torch.channels_last_3d)
    [expected] = torch.autograd.grad(
        functional.conv3d(box, layer.weight, layer.bias, padding=1).square().sum(), layer.weight
    )
    with torch.autocast("cpu", enabled=bfloat16):
        output = layer(box.bfloat16() if bfloat16 else box)
    [gradient] = torch.autograd.grad(output.float().square().sum(), layer.weight)
    assert (gradient - expected).abs().max() < 0.02 * expected.abs().max()


@torch.no_grad()
def test_mirroring_the_locators_input_mirrors_its_answer():
    network, head = thrombus.load_network(LOCATOR), torch.rand(1, 2, 32, 16, 16)
    torch.testing.assert_close(network(head.flip(2)), network(head).flip(2), atol=0.01, rtol=0)


@torch.no_grad()
def test_the_locator_answers_alike_where_bfloat16_is_native(monkeypatch):
    """Its point is the origin of every box, so the least shift resamples the whole clot."""
    network, head = thrombus.load_network(LOCATOR), torch.rand(1, 2, 32, 16, 16)
    monkeypatch.setattr("thrombus.nets.precision.has_native_bfloat16", lambda _: False)
    expected = network(head)
    monkeypatch.setattr("thrombus.nets.precision.has_native_bfloat16", lambda _: True)
    torch.testing.assert_close(network(head), expected)


def test_convlstm_matches_its_equations():
    lstm = ConvLstm(channels=3, hidden=4)
    torch.nn.init.normal_(lstm.peepholes)
    inputs = torch.randn(4, 2, 3, 9, 7)
    w_xi, w_xf, w_xc, w_xo = lstm.from_input.weight.chunk(4)
    w_hi, w_hf, w_hc, w_ho = lstm.from_hidden.weight.chunk(4)
    b_i, b_f, b_c, b_o = lstm.from_input.bias[:, None, None].chunk(4)
    w_ci, w_cf, w_co = lstm.peepholes[..., None]

    def conv(kernel, image):
        return functional.conv2d(image, kernel, padding=1)

    h = c = torch.zeros(2, 4, 9, 7)
    for x in inputs:
        i = torch.sigmoid(conv(w_xi, x) + conv(w_hi, h) + w_ci * c + b_i)
        f = torch.sigmoid(conv(w_xf, x) + conv(w_hf, h) + w_cf * c + b_f)
        c = f * c + i * torch.tanh(conv(w_xc, x) + conv(w_hc, h) + b_c)
        o = torch.sigmoid(conv(w_xo, x) + conv(w_ho, h) + w_co * c + b_o)
        h = o * torch.tanh(c)
    torch.testing.assert_close(lstm([lstm.from_input(x) for x in inputs]), h)


@pytest.mark.parametrize("length", [1, 3, 5, 7])
@torch.no_grad()
def test_a_slice_sees_exactly_its_sequence(length):
    network, slices = small_aneurysm_network(sequence_length=length), torch.rand(1, 1, 19, 37, 33)
    changed = slices.clone()
    changed[:, :, 9] += 5
    affected = (network(slices) != network(changed)).flatten(3).any(dim=3).any(dim=1)[0]
    assert affected.nonzero().flatten().tolist() == list(range(9 - length // 2, 10 + length // 2))


@torch.no_grad()
def test_streamed_and_interleaved_sequences_match_windows_computed_afresh():
    network = small_aneurysm_network()
    slices, logits = torch.rand(12, 1, 20, 24), torch.randn(12, 2, 20, 24)
    windows = torch.cat([next(network.refine(slices[i : i + 5], logits[i : i + 5])) for i in range(8)])
    torch.testing.assert_close(torch.cat(list(network.refine(slices, logits, batch_size=3))), windows)
    twice = network.biclstm.encode(slices.repeat_interleave(2, dim=0), logits.repeat_interleave(2, dim=0))
    torch.testing.assert_close(network.biclstm.decode(twice, sequences=2)[1::2], windows)


@pytest.mark.parametrize("backbone", ["mask_rcnn", "unet", "unet_plus_plus", "mhed", "unet_3d"])
@pytest.mark.parametrize("length", [1, 3])
@torch.no_grad()
def test_every_backbone_takes_any_image_size(backbone, length):
    logits = small_aneurysm_network(backbone, length)(torch.rand(1, 1, 3, 45, 70))
    assert logits.shape == (1, 2, 3, 45, 70)
    assert logits.isfinite().all()


def test_focal_loss_against_a_worked_value_with_unknown_labels_left_out():
    loss = FocalDiceLoss(weight=2, gamma=0.1, dice_weight=0)
    labels = torch.tensor([1.0, 0.0, -1.0]).view(1, 1, 1, 3)
    one_pixel = 0.5**0.1 * torch.log(torch.tensor(2.0))
    assert loss(torch.zeros_like(labels), labels) == pytest.approx((2 + 1 + 0) * one_pixel / 3)


def test_orthogonalising_evens_out_singular_values():
    values = torch.linalg.svdvals(orthogonalise(torch.randn(16, 80) * torch.logspace(0, 1, 16)[:, None]))
    assert values.min() > 0.6
    assert values.max() < 1.25


def test_weights_carry_their_size_and_others_are_refused(tmp_path):
    narrow = parse_config(STROKE, "inference", width=2).get_parsed_content("network")
    save_weights(narrow, path := tmp_path / "narrow.pt")
    assert load_runner(STROKE, path).network.head.in_channels == 2
    with pytest.raises(InputError, match="trained with width=2, but the config has 8"):
        _ = load_runner(STROKE, path, {"width": 8}).network
    with pytest.raises(InputError, match=f"weights are for {STROKE}"):
        _ = load_runner(AAA, path).network


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_code_in_a_checkpoint_never_runs(tmp_path):
    ran = tmp_path / "ran"
    torch.save({"card_json": Payload(ran)}, tmp_path / "pickled.pt")
    card = {"name": STROKE, "settings": {"width": f"$open({str(ran)!r}, 'w')"}}
    save_weights(WeightedSumUNet(width=1, card=card), tmp_path / "card.pt")
    for name in ("pickled.pt", "card.pt"):
        with pytest.raises(InputError, match=r"holds? code"):
            load_runner(STROKE, tmp_path / name)
    assert not ran.exists()


@pytest.mark.parametrize("bundle", [*STROKES, LOCATOR, AAA])
def test_starter_weights_are_a_small_bare_state_dict_that_says_it_is_simulated(bundle):
    path = find_bundle(bundle) / "models" / "model.pt"
    network = parse_config(bundle, "inference").get_parsed_content("network_def")
    network.load_state_dict(torch.load(path, weights_only=True))
    assert network.card["trained_on"].startswith("simulated")
    assert path.stat().st_size < 4.2e6
