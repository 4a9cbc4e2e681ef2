import json
import re

import pytest
from helpers import AAA, LOCATOR, STROKE, STROKES
from monai.bundle import ConfigWorkflow, verify_metadata, verify_net_in_out

from thrombus.pipeline.catalogue import find_bundle


@pytest.fixture(params=[*STROKES, LOCATOR, AAA])
def configs(request):
    return find_bundle(request.param) / "configs"


@pytest.mark.parametrize("kind", ["inference", "train", "evaluate", "paper", "multi_gpu_train"])
@pytest.mark.parametrize("bundle", STROKES[1:])
def test_the_five_stroke_configs_differ_only_where_they_must(bundle, kind):
    def common(name):
        text = (find_bundle(name) / "configs" / f"{kind}.json").read_text().replace(name, "bundle")
        lines = re.sub(r"network\.\w+UNet", "", text).splitlines()
        return [line for line in lines if not re.match(r' *"(fusion|version)"|  "needs_cta"', line)]

    assert common(bundle) == common(STROKE)


def test_metadata_follows_monais_schema(configs, real_data, tmp_path):
    schema = real_data / "monai" / "meta_schema_20240725.json"
    verify_metadata(meta_file=str(configs / "metadata.json"), filepath=str(schema))
    metadata = json.loads((configs / "metadata.json").read_text())
    del metadata["task"]
    (tmp_path / "broken.json").write_text(json.dumps(metadata))
    with pytest.raises(ValueError, match="'task' is a required"):
        verify_metadata(meta_file=str(tmp_path / "broken.json"), filepath=str(schema))


def test_the_network_fits_its_metadata(configs):
    files = {"meta_file": str(configs / "metadata.json"), "config_file": str(configs / "inference.json")}
    verify_net_in_out("network_def", device="cpu", **files)
    with pytest.raises(ValueError, match="output channel number"):
        verify_net_in_out(
            "network_def",
            device="cpu",
            **files,
            **{"_meta_#network_data_format#outputs#pred#num_channels": 9},
        )


@pytest.mark.parametrize("kind", ["inference", "train"])
def test_the_properties_that_hosts_look_for(configs, kind):
    workflow = ConfigWorkflow(str(configs / f"{kind}.json"), workflow_type=kind, logging_file=False)
    workflow.initialize()
    assert workflow.check_properties() == []


def test_training_and_inference_describe_the_same_network(configs):
    train, inference = (json.loads((configs / f"{kind}.json").read_text()) for kind in ("train", "inference"))
    card = inference["network_def"]["card"]
    assert card.items() <= train["network_def"]["card"].items()
    assert {key: train[key] for key in card["settings"]} == {key: inference[key] for key in card["settings"]}
    assert card["version"] == json.loads((configs / "metadata.json").read_text())["version"]
