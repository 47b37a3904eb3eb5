"""Each floor is within three points of the figure in docs/classifiers.md."""

import json
import statistics


def test_wavelet_dcnn_on_esc10(sonoflow, data, tmp_path):
    accuracies = []
    for seed in range(5):
        sonoflow("crossval", "wavelet-dcnn", data / "esc10/index.csv", "-o", tmp_path, "--seed", seed)
        metrics = json.loads((tmp_path / "metrics.json").read_text())
        assert [fold["count"] for fold in metrics["folds"]] == [80] * 5
        accuracies.append(metrics["accuracy"])
    print(f"\nwavelet-dcnn on ESC-10, seeds 0 to 4: {accuracies}, mean {statistics.mean(accuracies):.4f}")
    assert statistics.mean(accuracies) >= 0.80


def crossval_systems(sonoflow, data, folder, graph, *settings):
    sonoflow("crossval", graph, data / "esc10/index.csv", "-o", folder, *(f"--set={each}" for each in settings))
    metrics = json.loads((folder / "metrics.json").read_text())
    systems = {system["name"]: system["accuracy"] for system in metrics["systems"]}
    print(f"\n{graph} {' '.join(settings)} on ESC-10: {systems}")
    return metrics["accuracy"]


def test_deep_scalogram_on_esc10(sonoflow, data, tmp_path):
    in_f32 = crossval_systems(sonoflow, data, tmp_path, "deep-scalogram")
    assert in_f32 >= 0.825
    assert abs(crossval_systems(sonoflow, data, tmp_path, "deep-scalogram", "precision=bf16") - in_f32) <= 0.02


def test_functionals_gru_on_esc10(sonoflow, data, tmp_path):
    assert crossval_systems(sonoflow, data, tmp_path, "functionals-gru") >= 0.84


def test_compact_cnn_on_esc10(sonoflow, data, tmp_path):
    print(sonoflow("crossval", "compact-cnn", data / "esc10/index.csv", "-o", tmp_path, "--sweep=seed=0,1,2"))
    assert statistics.mean(json.loads(path.read_text())["accuracy"] for path in tmp_path.glob("*/metrics.json")) >= 0.9


def test_residual_cnn_on_esc10(sonoflow, data, tmp_path):
    print(sonoflow("crossval", "residual-cnn", data / "esc10/index.csv", "-o", tmp_path, "--sweep=seed=0,1,2"))
    assert statistics.mean(json.loads(path.read_text())["accuracy"] for path in tmp_path.glob("*/metrics.json")) >= 0.92


def test_the_other_classifiers_on_esc10(sonoflow, data, tmp_path):
    for graph, least in [("imagenet-transfer", 0.83), ("mel-dcnn", 0.835), ("dcase2017-baseline", 0.63)]:
        accuracy = crossval_systems(sonoflow, data, tmp_path / graph, graph)
        print(accuracy)
        assert accuracy >= least
