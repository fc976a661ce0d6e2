# Compiles in the console. web/build.mjs bundles web/ into the table of src/server/console_files.h.

set(SIGHTLINE_CONSOLE "" CACHE PATH "A folder that web/build.mjs wrote, so that Node is not needed")

if(SIGHTLINE_CONSOLE)
  get_filename_component(CONSOLE_FOLDER "${SIGHTLINE_CONSOLE}" ABSOLUTE)
else()
  set(CONSOLE_FOLDER "${GENERATED}/console")
  find_program(SIGHTLINE_NODE node HINTS "${PROJECT_SOURCE_DIR}/.deps/node/bin")
  find_path(SIGHTLINE_NODE_MODULES esbuild/package.json NO_DEFAULT_PATH
            PATHS "${PROJECT_SOURCE_DIR}/.deps/web/node_modules"
                  "${PROJECT_SOURCE_DIR}/web/node_modules")
  if(NOT SIGHTLINE_NODE OR NOT SIGHTLINE_NODE_MODULES)
    message(FATAL_ERROR "The console needs Node.js and its packages. Run `npm ci` in web/, or set "
                        "SIGHTLINE_CONSOLE to a built one: see docs/install.md.")
  endif()
  file(GLOB_RECURSE CONSOLE_INPUTS CONFIGURE_DEPENDS web/src/*)
  # Changes when a file is removed.
  file(CONFIGURE OUTPUT "${GENERATED}/console_inputs" CONTENT "${CONSOLE_INPUTS}")
  add_custom_command(
    OUTPUT "${CONSOLE_FOLDER}/console_files.c" "${CONSOLE_FOLDER}/console-licences.txt"
    COMMAND "${SIGHTLINE_NODE}" "${PROJECT_SOURCE_DIR}/web/build.mjs" "${SIGHTLINE_NODE_MODULES}"
            "${CONSOLE_FOLDER}"
    DEPENDS ${CONSOLE_INPUTS} "${GENERATED}/console_inputs" web/build.mjs web/tsconfig.json
            web/package-lock.json
    COMMENT "Bundling the console" VERBATIM)
endif()

target_sources(sightline_server PRIVATE "${CONSOLE_FOLDER}/console_files.c")
target_link_libraries(sightline_server PRIVATE dep::z)
