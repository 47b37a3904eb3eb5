#!/usr/bin/env bash
# `sonoflow slurm` against what one process writes. Usage, inside cluster.sh: jobs.sh BUILD_FOLDER
set -euo pipefail
sonoflow=$1/bin/sonoflow
plugins=--plugins=$1/tests/test_nodes.so
mkdir "my work's folder" && cd "my work's folder"
trap 'echo "failed on line $LINENO"; tail -n 5 -- *.slurm/*.log' ERR
export SONOFLOW_CACHE=$PWD/cache

await() {
  for _ in $(seq 900); do
    eval "$1" && return
    sleep 0.1
  done
  return 1
}
await_jobs() { await '[[ -z $(squeue --noheader) ]]'; }
status_has() { grep -Eq "$2" <<<"$("$sonoflow" slurm status "$1")"; }

"$1/bin/make_scenes" data 6 1 8000 1
cat >slow.toml <<END
include = "wavelet-dcnn"
train.epochs = 2
nodes.slow = { type = "test_slow", input = "audio" }
nodes.stft.input = "slow"
END
"$sonoflow" train slow.toml data -o model "$plugins" --quiet
"$1/bin/make_scenes" in 8 5 8000 1 1
echo broken >'in/rain/$(broken).wav'
"$sonoflow" run model in -o whole.csv --top 2 --merge "$plugins" --quiet || [[ $? == 3 ]]

echo "== an array with one task killed and requeued, and a file added meanwhile"
TEST_SLOW=1 "$sonoflow" slurm run model in -o 'out 100%.csv' --top 2 --merge "$plugins" --tasks 3 --sbatch=--time=5
cp in/rain/1.wav in/rain/late.wav
await "grep -qs position 'out 100%.csv.slurm/.shard-0.journal'"
pkill -KILL -f -- '--shard 0/3'
SQUEUE_STATES=FAILED SQUEUE_NAMES=other status_has 'out 100%.csv' 'not yet complete'
if SQUEUE_PARTITION=other "$sonoflow" slurm run model in -o 'out 100%.csv' "$plugins" 2>refusal; then false; fi
grep -q 'still has the jobs' refusal
await_jobs
grep -q resuming 'out 100%.csv.slurm/task-0.log'
for suffix in '' .failures.csv; do cmp "whole.csv$suffix" "out 100%.csv$suffix"; done
status_has 'out 100%.csv' 'files done +40 of 41'
status_has 'out 100%.csv' 'output +complete'

echo "== a file for each input from a printed script, and a sweep"
"$sonoflow" slurm run log-mel data -o arrays --tasks 2 --print >submit.sh
[[ -z $(squeue --noheader) ]]
sh submit.sh
sweep=(wavelet-dcnn data --folds 2 --sweep temporal=mean,dct --set train.epochs=2 --quiet)
"$sonoflow" slurm crossval "${sweep[@]}" -o sweep --tasks 3 --at-once 2
"$sonoflow" run log-mel data -o whole-arrays --quiet
"$sonoflow" crossval "${sweep[@]}" -o whole-sweep >/dev/null
await_jobs
diff -r --exclude='*-of-2' whole-arrays arrays
diff -r whole-sweep sweep
status_has sweep 'trainings done +4 of 4'
echo "999998 999999" >sweep.slurm/jobs # as when Slurm has forgotten them
status_has sweep 'output +complete'
echo "all equal"
