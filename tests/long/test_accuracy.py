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
    assert statistics.mean(accuracies) >= 0.72
