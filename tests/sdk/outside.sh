#!/usr/bin/env bash
# The SDK from outside the project, with the system's own CMake and compilers. Usage: outside.sh ROOT
set -euo pipefail
root=$1
sonoflow=$root/build/bin/sonoflow
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "failed on line $LINENO"; tail -n 30 "$work/log"' ERR
cd "$work"
export SONOFLOW_CACHE=$work/cache
warnings='-Wall -Wextra -Wpedantic -Werror'

# Libraries in the current folder must never be loaded.
touch libtbb.so.12 libdnnl.so.3
"$sonoflow" nodes >log 2>&1

"$root/build/bin/make_scenes" data 4 0.5 8000 1
"$sonoflow" new-plugin leaky >log
for setting in g++: g++:-D_GLIBCXX_USE_CXX11_ABI=0 clang++: clang++:-D_GLIBCXX_USE_CXX11_ABI=0; do
  rm -rf leaky/build
  CXX=${setting%:*} CXXFLAGS="$warnings ${setting#*:}" cmake -S leaky -B leaky/build >log
  cmake --build leaky/build >log 2>&1
  ctest --test-dir leaky/build --output-on-failure >log
  "$sonoflow" train leaky/graph.toml data -o model --plugins leaky/build --set train.epochs=5 2>log
  # safetensors: the header's length, the header, then the values.
  header=$(od -An -td8 -N8 model | tr -d ' ')
  offset=$(head -c $((8 + header)) model | tail -c "$header" | grep -Po '"custom.slope":.*?"data_offsets":\[\K\d+')
  slope=$(od -An -tf4 -j $((8 + header + offset)) -N4 model | tr -d ' ')
  awk "BEGIN { exit !(($slope - 0.8) ^ 2 > 1e-8 && ($slope - 0.8) ^ 2 < 0.01) }"
  echo "$("${setting%:*}" --version | head -n 1) ${setting#*:}: the slope went from 0.8 to $slope"
done

for compiler in gcc clang; do
  $compiler -std=c11 $warnings -fsyntax-only -x c "$root/sdk/include/sonoflow/abi.h"
done
for project in sdk/examples examples/embedding; do
  CFLAGS=$warnings CXXFLAGS=$warnings cmake -S "$root/$project" -B "$project" -DCMAKE_PREFIX_PATH="$root/build" >log
  cmake --build "$project" --parallel 2 >log 2>&1
done
"$sonoflow" check --plugin sdk/examples/pcen.so >log
examples/embedding/classify_tones "$root/tests/stored/format-1.model" 2>log | tee tones
grep -q '^800 Hz: siren, .* log-mel of \[frequency 40, time 32\]$' tones
