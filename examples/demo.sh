#!/usr/bin/env bash
# `make demo`: cross-validate, train, and label recordings that the model has not seen.
# Usage: demo.sh PROGRAM_FOLDER OUTPUT_FOLDER [DATA]
set -euo pipefail
bin=$1 out=$2 data=${3:-}
data=${data/#\~\//$HOME/}

step() {
  printf '\n$'
  printf ' %q' "$bin/sonoflow" "$@"
  printf '\n'
  "$bin/sonoflow" "$@"
}

if [[ -z $data ]]; then
  data=$out/synthetic-scenes
  "$bin/make_scenes" "$data" 20 3 22050 1
  echo "Made 100 synthetic scenes in $data. They are generated tones and noise, not recordings,"
  echo "and far easier than real ones. For your own recordings: make demo DATA=folder"
fi

step crossval compact-cnn "$data" -o "$out/crossval"
step train compact-cnn "$data" -o "$out/model.safetensors" --hold-out "$out/unseen.txt"
step run "$out/model.safetensors" "$out/unseen.txt" -o "$out/unseen.csv"
printf '\nPredictions for files that training never saw:\n'
head -n 21 "$out/unseen.csv"
printf '\nAll of them are in %s, and the report is %s.\n' "$out/unseen.csv" "$out/crossval/report.html"
