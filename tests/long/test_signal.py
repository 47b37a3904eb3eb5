"""The signal nodes and recipes against librosa, SciPy and Kaldi, on real recordings."""

import shutil
import subprocess

import librosa
import numpy as np
import pytest
import soundfile
from conftest import PROGRAM
from scipy import fft, signal


@pytest.fixture(scope="module")
def recordings(data):
    return sorted((data / "scenes").rglob("*.wav"))[::3] + sorted((data / "esc10").rglob("*.ogg"))[::57]


def mono_copy(source, folder, rate):
    """Both sides then start from the same samples."""
    samples = librosa.load(source, sr=rate)[0]
    soundfile.write(folder / "in.wav", samples, rate, "FLOAT")
    return samples


def run_nodes(sonoflow, folder, *nodes):
    """The last of a chain of nodes, each given as the inside of its table."""
    lines = [f'n{i + 1} = {{ input = "n{i}", {node} }}' for i, node in enumerate(nodes)]
    (folder / "graph.toml").write_text("\n".join(["[nodes]", 'n0 = { type = "read_audio" }', *lines]))
    sonoflow("run", folder / "graph.toml", folder / "in.wav", "-o", folder / "out.npy", "--overwrite")
    return np.load(folder / "out.npy")


def error_of(actual, expected):
    """As a share of the largest value."""
    assert actual.shape == expected.shape
    return np.abs(actual - expected).max() / np.abs(expected).max()


def check_errors(errors, limits):
    worst = {name: max(each[name] for each in errors) for name in limits}
    print("\n", {name: f"{error:.1e}" for name, error in worst.items()})
    assert all(worst[name] < limit for name, limit in limits.items())


def test_music_features_equal_librosa(sonoflow, recordings, tmp_path):
    errors = []
    for source in recordings:
        y = mono_copy(source, tmp_path, 22050)
        out = tmp_path / source.stem
        sonoflow("run", "music-features", tmp_path / "in.wav", "-o", out)
        constant_q = librosa.db_to_amplitude(np.load(out / "constant_q/in.npy"))
        expected = np.abs(librosa.cqt(y, tuning=0))
        table = np.genfromtxt(out / "descriptors.csv", delimiter=",", names=True)
        rows = len(table)  # a last frame that lies beyond the file has no row
        feature = librosa.feature
        chroma_cqt = run_nodes(sonoflow, tmp_path, 'type = "cqt", bins = 252, per_octave = 36', 'type = "chroma"')
        audible = feature.rms(y=y)[0] > 1e-4
        errors.append(
            {
                "cqt": error_of(constant_q, expected),
                "cqt_rms": np.linalg.norm(constant_q - expected) / np.linalg.norm(expected),
                "chroma_stft": error_of(np.load(out / "chroma/in.npy"), feature.chroma_stft(y=y, tuning=0)),
                "chroma_cqt_mean": np.abs(chroma_cqt - feature.chroma_cqt(y=y, tuning=0))[:, audible].mean(),
                "centroid": error_of(table["centroid"], feature.spectral_centroid(y=y)[0, :rows]),
                "bandwidth": error_of(table["bandwidth"], feature.spectral_bandwidth(y=y)[0, :rows]),
                "rolloff_bins": np.abs(table["rolloff"] - feature.spectral_rolloff(y=y)[0, :rows]).max() * 2048 / 22050,
                "flatness": error_of(table["flatness"], feature.spectral_flatness(y=y)[0, :rows]),
                "rms": error_of(table["rms"], feature.rms(y=y)[0, :rows]),
                "crossings": error_of(table["zero_crossings"], feature.zero_crossing_rate(y)[0, :rows]),
            }
        )
    close = dict.fromkeys(["chroma_stft", "centroid", "bandwidth", "rms", "crossings"], 1e-5) | {"flatness": 1e-3}
    check_errors(errors, {"cqt": 0.03, "cqt_rms": 0.03, "chroma_cqt_mean": 0.02, "rolloff_bins": 1.01, **close})


def test_blocks_of_a_long_file_give_librosas_pcen_and_cqt(sonoflow, recordings, tmp_path):
    y = np.concatenate([librosa.load(source)[0] for source in recordings] * 3)
    soundfile.write(tmp_path / "in.wav", y, 22050, "FLOAT")
    stft = 'type = "stft", unit = "samples", window = 2048, hop = 512, scale = "magnitude"'
    pcen = run_nodes(sonoflow, tmp_path, stft, 'type = "filterbank"', 'type = "pcen", scale = 2147483648')
    errors = {
        "pcen": error_of(pcen, librosa.pcen(librosa.feature.melspectrogram(y=y, power=1) * 2**31)),
        "cqt": error_of(run_nodes(sonoflow, tmp_path, 'type = "cqt"'), np.abs(librosa.cqt(y, tuning=0))),
    }
    check_errors([errors], {"pcen": 1e-3, "cqt": 0.03})


def a_weighted(samples, rate):
    """By the standard's analogue filter, applied to the spectrum."""
    poles = -2 * np.pi * np.array([20.598997, 20.598997, 107.65265, 737.86223, 12194.217, 12194.217])
    size = len(samples) + rate
    response = signal.freqs_zpk(np.zeros(4), poles, 1, 2 * np.pi * np.append(fft.rfftfreq(size, 1 / rate), 1000))[1]
    return fft.irfft(fft.rfft(samples, size) * response[:-1] / abs(response[-1]), size)[: len(samples)]


@pytest.mark.parametrize("rate", [44100, 48000])
def test_sound_level_equals_scipy(sonoflow, recordings, tmp_path, rate):
    errors = []
    for source in recordings:
        y = mono_copy(source, tmp_path, rate).astype(float)
        out = tmp_path / source.stem
        sonoflow("run", "sound-level", tmp_path / "in.wav", "-o", out)
        weighted = a_weighted(signal.sosfilt(signal.butter(4, [20, 20000], "bandpass", fs=rate, output="sos"), y), rate)
        starts = np.arange(0, len(y), rate)
        expected = 10 * np.log10([np.mean(weighted[start : start + rate] ** 2) for start in starts])
        table = np.genfromtxt(out / "levels.csv", delimiter=",", names=True, ndmin=1)
        history = np.load(out / "history/in.npy")
        kept = expected >= -120
        assert list(np.isnan(history).all(axis=(1, 2))) == list(~kept)
        assert np.allclose(table["start"], starts[kept] / rate, atol=1e-6)
        # Over a last millisecond, the level depends on the filter's phase, which the standard leaves open.
        is_long = table["end"] - table["start"] >= 0.1
        errors.append({"decibels": np.abs(table["rms_db"] - expected[kept])[is_long].max()})
    check_errors(errors, {"decibels": 0.1})


def test_kaldi_fbank_equals_kaldi(sonoflow, recordings, tmp_path):
    kaldi = pytest.importorskip("kaldi_native_fbank")
    options = kaldi.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 80
    errors = []
    for source in recordings:
        bank = kaldi.OnlineFbank(options)
        bank.accept_waveform(16000, (mono_copy(source, tmp_path, 16000) * 32768).tolist())
        bank.input_finished()
        expected = np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)])
        sonoflow("run", "kaldi-fbank", tmp_path / "in.wav", "-o", tmp_path / "out.npy", "--overwrite")
        difference = np.abs(np.load(tmp_path / "out.npy") - expected)
        errors.append({"largest": difference.max(), "mean": difference.mean()})
    check_errors(errors, {"largest": 0.02, "mean": 1e-4})


def test_write_wav_passes_4_gb(tmp_path):
    """A mono file, repeated into 64 channels of floats."""
    if shutil.disk_usage(tmp_path).free < 6e9:
        pytest.skip("it needs 6 GB of disk")
    samples = np.random.default_rng(0).integers(-30000, 30000, 17_000_000, dtype=np.int16)
    soundfile.write(tmp_path / "in.wav", samples, 48000)
    graph = '[nodes]\naudio = { type = "read_audio", channels = 64 }\nout = { type = "write_wav", input = "audio" }'
    (tmp_path / "graph.toml").write_text(graph)
    out = tmp_path / "out.wav"
    subprocess.run([PROGRAM, "run", tmp_path / "graph.toml", tmp_path / "in.wav", "-o", out, "-q"], check=True)
    described, end = soundfile.info(out), soundfile.read(out, start=-100)[0]
    out.unlink()
    assert (described.format, described.frames, described.channels) == ("RF64", len(samples), 64)
    assert np.array_equal(end[:, 63] * 32768, samples[-100:])
