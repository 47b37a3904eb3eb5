"""The cwt node against fCWT and ssqueezepy, on one clip's 19 segments of 1 s at 44.1 kHz.

fCWT gets the same 88,200 mirrored samples and as many scales, with measured FFT plans, both as one
call on two threads and as two processes of one thread; the faster counts. It has only the Morlet
wavelet, and always gives every coefficient.
"""

import contextlib
import ctypes
import functools
import importlib.metadata
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import ssqueezepy

from harness import THREADS, race, report, seconds, time_graph

# fCWT's wheel carries its FFTW, but does not tell the loader where.
ctypes.CDLL(str(Path(sys.prefix) / "lib" / "libomp.so"), ctypes.RTLD_GLOBAL)
for library in ("libfftw3fl.so", "libfftw3f_ompl.so"):
    ctypes.CDLL(str(importlib.metadata.distribution("fcwt").locate_file(f"fcwt/{library}")), ctypes.RTLD_GLOBAL)

import fcwt  # noqa: E402

RATE, SEGMENTS, CALLS = 44100, 19, 6
SCALES = {"bump": (121, 4.89, 20042), "morse": (135, 1.77, 19145), "morlet": (130, 2.75, 21056)}


def fcwt_segment(wavelet: str, threads: int) -> float:
    count, low, high = SCALES[wavelet]
    morlet = fcwt.Morlet(2.0)
    scales = fcwt.Scales(morlet, fcwt.FCWT_LOGSCALES, RATE, low, high, count)
    transform = fcwt.FCWT(morlet, threads, False, True)
    samples = np.pad(np.random.default_rng(0).standard_normal(RATE, np.float32), RATE // 2, "symmetric")
    out = np.zeros((count, samples.size), np.complex64)
    return sorted(seconds(lambda: transform.cwt(samples, scales, out)) for _ in range(CALLS))[CALLS // 2]


def ssqueezepy_segment(wavelet: str) -> float:
    """It mirrors the samples itself, and keeps the wavelet's responses between calls."""
    shape = squeezing_wavelet(wavelet)
    scales = 2 * 2 ** (np.arange(SCALES[wavelet][0], dtype=np.float32) / 10)
    samples = np.random.default_rng(0).standard_normal(RATE, np.float32)
    return sorted(seconds(lambda: ssqueezepy.cwt(samples, shape, scales, cache_wavelet=True)) for _ in range(3))[1]


@functools.cache
def squeezing_wavelet(wavelet: str) -> object:
    return ssqueezepy.Wavelet(("gmw" if wavelet == "morse" else wavelet, {"dtype": "float32"}))


def measure_plans(threads: int) -> None:
    """FFTW remembers them for the rest of the process. fCWT's chatter about it is hidden."""
    stdout = os.dup(1)
    with open(os.devnull, "w") as nowhere, tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.dup2(nowhere.fileno(), 1)
        morlet = fcwt.Morlet(2.0)
        fcwt.FCWT(morlet, threads, False, True).create_FFT_optimization_plan(131072, "FFTW_MEASURE")
        os.dup2(stdout, 1)


def run(_: Path) -> None:
    print(f"fCWT {importlib.metadata.version('fcwt')}", flush=True)
    measure_plans(THREADS)

    def ours(wavelet: str, columns: object) -> float:
        return time_graph("scalogram", "cwt", 1, 5, f"cwt.wavelet={wavelet}", f"cwt.columns={columns}") / SEGMENTS

    with multiprocessing.get_context("spawn").Pool(THREADS, measure_plans, (1,)) as pool:

        def side_by_side(wavelet: str) -> float:
            return max(pool.starmap(fcwt_segment, [(wavelet, 1)] * THREADS)) / THREADS

        for wavelet, (count, *_range) in SCALES.items():
            peers = {
                "fCWT": functools.partial(fcwt_segment, wavelet, THREADS),
                "fCWT in two processes": functools.partial(side_by_side, wavelet),
                "ssqueezepy": functools.partial(ssqueezepy_segment, wavelet),
            }
            own = {"pooled": functools.partial(ours, wavelet, 224), "full": functools.partial(ours, wavelet, "all")}
            times = race({**own, **peers}, 3)
            theirs = {who: times[who] for who in peers}
            report(
                f"{wavelet}, {count} scales, every coefficient of a segment", {"sonoflow": times["full"], **theirs}, 1
            )
            print(
                f"        pooled to 224 columns, which is less work than the peers do: {1000 * times['pooled']:.2f} ms"
            )
