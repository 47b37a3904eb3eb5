"""The contours and functionals of functionals-gru in openSMILE: only those, and a whole file in one call."""

from pathlib import Path

import opensmile

# Of each group, the members that are switched on and off beyond openSMILE's own defaults.
FUNCTIONALS = {
    "Extremes": ("range maxpos minpos", "max min maxameandist minameandist"),
    "Percentiles": ("quartiles iqr interp", ""),
    "Moments": ("stddev skewness kurtosis", "variance"),
    "Segments": ("meanSegLen maxSegLen minSegLen segLenStddev", "numSegments"),
    "Times": ("", "downleveltime25 downleveltime50 downleveltime75 downleveltime90 falltime rightctime duration"),
    "Lpc": ("lpGain lpc", ""),
    "Means": ("amean rqmean flatness", "absmean qmean nzamean nzabsmean nzqmean nzgmean nnz"),
    "Peaks2": (
        "meanPeakDist peakDistStddev peakRangeAbs peakRangeRel peakMeanAbs peakMeanMeanDist peakMeanRel minRangeRel "
        "meanRisingSlope stddevRisingSlope meanFallingSlope stddevFallingSlope",
        "",
    ),
}
FRAMED = ("cWindower", "winFunc=ham"), ("cTransformFFT", ""), ("cFFTmagphase", "")
MFCC = (
    ("cFramer", "frameSize=0.02 frameStep=0.01"),
    *FRAMED,
    ("cMelspec", "nBands=26 usePower=1 lofreq=20 hifreq=8000"),
    ("cMfcc", "firstMfcc=1 lastMfcc=14"),
    ("cContourSmoother", ""),
    ("cDeltaRegression", ""),
)
MEL = (
    ("cFramer", "frameSize=0.025 frameStep=0.01"),
    ("cVectorPreemphasis", "k=0.97"),
    *FRAMED,
    ("cMelspec", "nBands=8 usePower=1 lofreq=20 hifreq=6500 htkcompatible=0"),
    ("cVectorOperation", "operation=log"),
    ("cContourSmoother", ""),
    ("cDeltaRegression", ""),
)


def write_configuration(path: Path) -> None:
    parts: dict[str, tuple[str, list[str]]] = {}
    contours = []
    for prefix, chain in [("mfcc", MFCC), ("mel", MEL)]:
        levels = ["wave", *(f"{prefix}{i}" for i in range(len(chain)))]
        for source, level, (kind, settings) in zip(levels, levels[1:], chain, strict=False):
            buffer = ["writer.levelconf.growDyn=1", "writer.levelconf.isRb=0"]
            parts[level] = (kind, [f"reader.dmLevel={source}", *buffer, *settings.split()])
        contours += levels[-2:]
    switches = [
        f"{group}.{member}={value}"
        for group, lists in FUNCTIONALS.items()
        for value, members in zip((1, 0), lists, strict=True)
        for member in members.split()
    ]
    parts["func"] = (
        "cFunctionals",
        [
            f"reader.dmLevel={';'.join(contours)}",
            f"functionalsEnabled={';'.join(FUNCTIONALS)}",
            *("frameMode=fixed", "frameSize=1", "frameStep=0.5", "Segments.maxNumSeg=100"),
            *switches,
        ],
    )
    lines = ["[componentInstances:cComponentManager]", "instance[dataMemory].type=cDataMemory"]
    lines += [f"instance[{name}].type={kind}" for name, (kind, _) in parts.items()]
    lines.append(r"\{\cm[source{?}:input]}")
    for name, (kind, settings_of_part) in parts.items():
        lines += [f"[{name}:{kind}]", f"writer.dmLevel={name}", *settings_of_part]
    path.write_text("\n".join([*lines, r"\{\cm[sink{?}:output]}", ""]))


def extractor(configuration: Path) -> opensmile.Smile:
    return opensmile.Smile(feature_set=str(configuration), feature_level="func")
