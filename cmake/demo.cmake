# Compiles the SQL of `sightline demo traffic` into the command: each file becomes the string
# NAME_sql, which src/cli/demo_sql.h declares.

set(strings "")
foreach(file examples/traffic/simulated examples/traffic/views examples/traffic/anomalies
             src/cli/demo_area src/cli/demo_files src/cli/demo_history)
  set(path "${PROJECT_SOURCE_DIR}/${file}.sql")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  get_filename_component(name "${file}" NAME)
  file(READ "${path}" bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND strings "const char ${name}_sql[] = \"${bytes}\";\n")
endforeach()
file(GENERATE OUTPUT "${GENERATED}/demo_sql.c" CONTENT "${strings}")
target_sources(sightline PRIVATE "${GENERATED}/demo_sql.c")
