# The compiler, tools and libraries that build Sheaf. ./dev and `pip install` create this environment on first use.
channels:
  - conda-forge
dependencies:
  # Toolchain
  - gxx_linux-64=15.3
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - mold=2.40
  - clang-tools=22.1
  - clang-22=22.1  # the built-in headers that clang-tidy parses with
  # Libraries
  - libarrow=23.0.1
  - libarrow-flight=23.0.1
  - libarrow-flight-sql=23.0.1
  - libparquet=23.0.1
  - cpp-httplib=0.43
  - fast_float=8
  - fmt=12
  - gmock=1.17
  - gtest=1.17
  - libboost-headers=1.91
  - libedit=3.1
  - libutf8proc=2.11
  - mimalloc=3.2
  - nlohmann_json=3.12
  - openssl=3
  - re2=2025.11.05
  - xxhash=0.8
  - zlib=1.3
  - zstd=1.5
  # Python package
  - python=3.11
  - nanobind=2.12
  - scikit-build-core=1.1
  - patchelf=0.19
  - pyelftools=0.32
