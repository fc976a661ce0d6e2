# Compiles in the description of the HTTP API. The build runs this file again as a script.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(OPENAPI "${CMAKE_SOURCE_DIR}/src/server/openapi.json")
  set(OPENAPI_SOURCE "${GENERATED}/openapi_bytes.c")
  add_custom_command(OUTPUT "${OPENAPI_SOURCE}"
    COMMAND ${CMAKE_COMMAND} "-DINPUT=${OPENAPI}" "-DOUTPUT=${OPENAPI_SOURCE}"
            -P "${CMAKE_CURRENT_LIST_FILE}"
    DEPENDS "${OPENAPI}" "${CMAKE_CURRENT_LIST_FILE}" VERBATIM)
  return()
endif()

file(READ "${INPUT}" text)
string(JSON paths LENGTH "${text}" paths) # fails the build if it is no JSON
string(HEX "${text}" bytes)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(WRITE "${OUTPUT}" "#include <stddef.h>\n"
                       "const unsigned char openapi_bytes[] = {${bytes}};\n"
                       "const size_t openapi_size = sizeof openapi_bytes;\n")
