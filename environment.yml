# What `make` builds with and links to. tools/deps.py installs it in .deps/libs, and reads one
# dependency a line.
name: sightline
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The LGPL build, since packages bundle it. Later versions need a newer protobuf than protobuf-c.
  - ffmpeg=8.1.1=lgpl*
  - onnxruntime-cpp=1.24.2=*cpu
  # Has no header: tools/deps.py pins the source package that duckdb.h comes from.
  - libduckdb=1.5.1
  - cairo=1.18.6
  - expat=2.8.5
  - freetype=2.14.3
  # DejaVu Sans, which is compiled in for labels.
  - font-ttf-dejavu-sans-mono=2.37
  - geos=3.14.1
  # libmicrohttpd's TLS, whose certificates the server loads.
  - gnutls=3.8.13
  # Time zones of calendar windows. DuckDB uses the same.
  - icu=78.3
  - jansson=2.15.0
  - libcurl=8.23.0
  - libedit=3.1.20260512
  # BLIS, whose products are fast and start no threads.
  - libcblas=3.11.0=*blis
  # The reference build, which starts no threads.
  - liblapacke=3.11.0=*netlib
  - libmicrohttpd=1.0.10
  - librdkafka=2.14.1
  - libsodium=1.0.22
  # libmosquitto, and the broker that the tests start.
  - mosquitto=2.0.20
  # Geodesics, and other coordinate systems.
  - proj=9.9.0
  - protobuf-c=1.5.2
  - zlib=1.3.2
  - cmocka=2.0.1
  - cmake=4.4.4
  - ninja=1.13.2
  - pkg-config=0.29.2
  - python=3.12.15
  # tools/fetch_sdist.py calls into pip, so test it when this changes.
  - pip=26.2.1
