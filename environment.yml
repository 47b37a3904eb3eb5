# Everything that builds, tests and lints sonoflow. `make` installs it into build/env.
name: sonoflow
channels:
  - conda-forge
dependencies:
  - gxx=15
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - pkg-config
  - onednn=3.13.4=threadpool*
  - tbb-devel=2023.1
  - libboost-devel=1.91
  - tomlplusplus=3.3
  - fftw=3.3.11=nompi*
  - libsndfile=1.2.2
  - soxr=0.1.3
  - ffmpeg=9=lgpl*
  - libhwy=1.4
  - cli11=2.7
  - xxhash=0.8.3
  - libcurl=8
  - openssl=3
  - libpng=1.6
  - libutf8proc=2
  - zlib
  - libonnx=1.22
  - indicators=2.3
  - fmt=12
  - doctest=2.5
  - rapidcheck=2023.4.13
