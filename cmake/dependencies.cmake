# Finds each library by its header and file name, under CMAKE_PREFIX_PATH or in the system's
# folders. Not with pkg-config: DuckDB and ONNX Runtime have no file for it, and conda's files
# break in a path with a space. Set <name>_LIBRARY and <name>_INCLUDE to choose by hand.

# Defines the target dep::<name>. Further arguments are folders under include/ to look in.
function(find_dependency_by_name name header)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  find_path(${name}_INCLUDE ${header} PATH_SUFFIXES ${ARGN} REQUIRED)
  add_library(dep::${name} UNKNOWN IMPORTED)
  set_target_properties(dep::${name} PROPERTIES IMPORTED_LOCATION "${${name}_LIBRARY}"
                        INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE}")
endfunction()

find_package(Threads REQUIRED)
set(CORE_LIBRARIES Threads::Threads m)

macro(core_dependency name)
  find_dependency_by_name(${name} ${ARGN})
  list(APPEND CORE_LIBRARIES dep::${name})
endmacro()

core_dependency(avformat libavformat/avformat.h ffmpeg)
core_dependency(avcodec libavcodec/avcodec.h ffmpeg)
core_dependency(avutil libavutil/avutil.h ffmpeg)
core_dependency(swscale libswscale/swscale.h ffmpeg)
core_dependency(cairo cairo.h cairo)
core_dependency(cblas cblas.h)
core_dependency(curl curl/curl.h)
core_dependency(duckdb duckdb.h)
core_dependency(expat expat.h)
core_dependency(freetype ft2build.h freetype2)
core_dependency(geos_c geos_c.h)
core_dependency(icui18n unicode/ucal.h)
core_dependency(icuuc unicode/ucnv.h)
core_dependency(jansson jansson.h)
core_dependency(lapacke lapacke.h)
core_dependency(mosquitto mosquitto.h)
core_dependency(onnxruntime onnxruntime_c_api.h onnxruntime onnxruntime/core/session)
core_dependency(proj geodesic.h)
core_dependency(protobuf-c protobuf-c/protobuf-c.h)
core_dependency(rdkafka librdkafka/rdkafka.h)
core_dependency(sodium sodium.h)
core_dependency(z zlib.h)
find_dependency_by_name(edit histedit.h)
find_dependency_by_name(gnutls gnutls/gnutls.h)
find_dependency_by_name(microhttpd microhttpd.h)

find_program(PROTOC protoc REQUIRED)
find_program(PROTOC_GEN_C protoc-gen-c REQUIRED)
