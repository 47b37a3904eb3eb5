#!/usr/bin/env bash
# Runs every block marked `sh` in the README and the manual, each page in a fresh folder of small
# stand-ins for the reader's own files. Blocks marked `shell` build sonoflow itself or download
# large weights, and are left out. Usage, inside tests/slurm/cluster.sh: pages.sh ROOT
set -euo pipefail
root=$1
export PATH=$root/build/bin:$PATH:$root/build/env/bin SONOFLOW_CACHE=$PWD/cache HF_HUB_OFFLINE=1
export SONOFLOW=$root/build HOME=$PWD

mkdir stand-ins && cd stand-ins
make_scenes my-sounds 2 0.4 8000 1
make_scenes more-sounds 2 0.4 8000 1 1
make_scenes recordings 1 1 8000 1 2
cp recordings/rain/1.wav talk.wav
make_scenes development 2 0.4 8000 1 3
make_scenes evaluation 1 0.4 8000 1 4
mkdir evaluation/evaluation_setup
(cd evaluation && printf '%s\n' */*.wav >evaluation_setup/test.txt)
(echo 'Clip;Species' && for file in my-sounds/*/*; do echo "${file#*/};$(basename "$(dirname "$file")")"; done) >survey.csv
sonoflow train wavelet-dcnn my-sounds -o my.model --quiet
cd ..

for page in "$root/README.md" "$root"/docs/*.md; do
  name=$(basename "$page" .md)
  sed -n '/^```sh$/,/^```$/{/^```/!p}' "$page" >"$name.sh"
  [[ -s $name.sh ]] || continue
  cp -r stand-ins "$name"
  (cd "$name" && bash -exo pipefail "../$name.sh") >"$name.log" 2>&1 || {
    echo "a command in $page failed:"
    tail -n 20 "$name.log"
    exit 1
  }
  echo "$name: $(grep -c . "$name.sh") lines ran"
done

while [[ -n $(squeue --noheader) ]]; do sleep 0.2; done
for submitted in */*.slurm/jobs; do
  job=$(dirname "$submitted")
  [[ -e $job/merged ]] || { tail "$job"/*.log && exit 1; }
done
