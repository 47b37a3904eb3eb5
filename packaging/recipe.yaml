# `make package` builds this with plain CMake, against conda-forge's usual OpenMP build of oneDNN.
context:
  version: ${{ env.get("SONOFLOW_VERSION") }}

package:
  name: sonoflow
  version: ${{ version }}

source:
  path: ..

build:
  script:
    - cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX" -DSONOFLOW_BUILD_TESTS=OFF -DCMAKE_REQUIRE_FIND_PACKAGE_ONNX=ON -DCMAKE_CXX_FLAGS=
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build

requirements:
  build:
    - gcc_linux-64 15.*
    - gxx_linux-64 15.*
    - sysroot_linux-64 2.28.*
    - cmake
    - ninja
    - pkg-config
  host:
    - cli11 2.7.*
    - ffmpeg 9.* lgpl*
    - fftw 3.3.11.* nompi*
    - fmt 12.*
    - indicators 2.3.*
    - libboost-devel 1.91.*
    - libcurl 8.*
    - libhwy 1.4.*
    - libonnx 1.22.*
    - libpng 1.6.*
    - libprotobuf
    - libsndfile 1.2.2.*
    - libutf8proc 2.*
    - onednn 3.13.4.* omp*
    - openssl 3.*
    - soxr 0.1.3.*
    - tbb-devel 2023.1.*
    - tomlplusplus 3.3.*
    - xxhash 0.8.3.*
    - zlib
  run:
    - libboost 1.91.*
    - libonnx 1.22.*
    - onednn 3.13.* omp*
    - tomlplusplus 3.3.*

tests:
  - script:
      - sonoflow check wavelet-dcnn

about:
  summary: Trains and runs sound classifiers on CPUs
  license: GPL-3.0-only # the source is Apache-2.0, but the binaries are linked with FFTW
  license_file: LICENSE
