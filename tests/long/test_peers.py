"""Our files and numbers, as other tools read and compute them."""

import csv
import json

import librosa
import numpy as np
import pytest
import safetensors


@pytest.mark.parametrize(("folder", "pattern"), [("scenes", "*.wav"), ("esc10", "*/*.ogg")])
def test_log_mel_equals_librosa(sonoflow, data, tmp_path, folder, pattern):
    sonoflow("run", "log-mel", data / folder, "-o", tmp_path)
    errors = []
    for file in sorted((data / folder).glob(pattern)):
        samples, rate = librosa.load(file, sr=None)
        expected = librosa.power_to_db(librosa.feature.melspectrogram(y=samples, sr=rate), top_db=None)
        actual = np.load(tmp_path / file.relative_to(data / folder).with_suffix(".npy"))
        assert (actual.shape, actual.dtype) == (expected.shape, np.float32)
        errors.append(np.abs(actual - expected)[expected >= expected.max() - 60].max())
    print(f"\nlog-mel on {len(errors)} files of {folder}: within {max(errors):.5f} dB of librosa")
    assert max(errors) < 0.01


def test_a_model_and_its_predictions_open_in_python(sonoflow, data, tmp_path):
    model = tmp_path / "model.safetensors"
    sonoflow("train", "wavelet-dcnn", data / "esc10", "-o", model, "--set", "train.epochs=1")
    with safetensors.safe_open(model, "numpy") as file:
        labels = json.loads(file.metadata()["labels"])
        assert file.get_tensor("dcnn.logits.weights").shape == (128, len(labels))
    rows = list(csv.DictReader(sonoflow("run", model, data / "scenes").splitlines()))
    assert len(rows) == 20
    assert all(row["label"] in labels and 0 < float(row["score"]) <= 1 for row in rows)
