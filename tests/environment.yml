# Programs that only the tests and the linters run. tools/deps.py installs them in .deps/tools.
name: sightline-tools
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Has x264 and x265, to make test clips. It is never linked to or packaged.
  - ffmpeg=9.0.2=gpl*
  # The server that plays cameras over RTSP and HLS.
  - mediamtx=1.17.1
  - clang-format=22.1.0
  - clang-tools=22.1.0
  # The compiler's own headers, which clang-tidy needs.
  - clang-22=22.1.0
