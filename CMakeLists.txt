cmake_minimum_required(VERSION 3.20)
project(sightline VERSION 0.1.0 DESCRIPTION "SQL for cameras and sensor streams" LANGUAGES C)

option(SIGHTLINE_TESTS "Build the unit tests, which need cmocka" ON)
option(SIGHTLINE_WERROR "Treat compiler warnings as errors" OFF)
set(SIGHTLINE_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")
set(SIGHTLINE_BUNDLE "" CACHE PATH "Install the libraries used from this environment (.deps/libs)")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

# Fused multiply-adds would make rows depend on the compiler and the processor.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off)
add_compile_definitions(_GNU_SOURCE SIGHTLINE_VERSION="${PROJECT_VERSION}")
if(SIGHTLINE_WERROR)
  add_compile_options(-Werror)
endif()
if(SIGHTLINE_SANITIZE)
  # More optimisation, or debug information beyond lines, would double the time of the build.
  add_compile_options(-fsanitize=${SIGHTLINE_SANITIZE} -fno-sanitize-recover=all -O1 -g1
                      -fno-omit-frame-pointer -UNDEBUG)
  add_link_options(-fsanitize=${SIGHTLINE_SANITIZE})
  # Or a sanitizer's runtime loads the system's libstdc++ before DuckDB can ask for a newer one.
  add_link_options($<$<PLATFORM_ID:Linux>:LINKER:--disable-new-dtags>)
endif()

include(cmake/dependencies.cmake)

set(GENERATED ${CMAKE_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${GENERATED})
file(GLOB_RECURSE PROTOS CONFIGURE_DEPENDS src/*.proto)
foreach(proto ${PROTOS})
  get_filename_component(name ${proto} NAME_WE)
  get_filename_component(folder ${proto} DIRECTORY)
  add_custom_command(OUTPUT ${GENERATED}/${name}.pb-c.c ${GENERATED}/${name}.pb-c.h
    COMMAND ${PROTOC} --plugin=${PROTOC_GEN_C} --c_out=${GENERATED} -I${folder} ${proto}
    DEPENDS ${proto} VERBATIM)
  list(APPEND GENERATED_SOURCES ${GENERATED}/${name}.pb-c.c)
endforeach()
include(cmake/font.cmake)
include(cmake/library.cmake)
include(cmake/openapi.cmake)
add_custom_target(generated_sources DEPENDS ${GENERATED_SOURCES})

file(GLOB_RECURSE CORE_SOURCES CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE CLI_SOURCES CONFIGURE_DEPENDS src/cli/*.c)
file(GLOB_RECURSE SERVER_SOURCES CONFIGURE_DEPENDS src/server/*.c)
list(REMOVE_ITEM CORE_SOURCES ${CLI_SOURCES} ${SERVER_SOURCES} "")

# Compiled once, for the shared library and for the static one, whose insides the tests can reach.
add_library(sightline_objects OBJECT ${CORE_SOURCES} ${GENERATED_SOURCES})
add_dependencies(sightline_objects generated_sources)
target_include_directories(sightline_objects PUBLIC src include)
target_include_directories(sightline_objects SYSTEM PUBLIC ${GENERATED})
target_link_libraries(sightline_objects PUBLIC ${CORE_LIBRARIES})

add_library(sightline_shared SHARED)
target_link_libraries(sightline_shared PRIVATE sightline_objects)
target_include_directories(sightline_shared INTERFACE include)
target_link_options(sightline_shared PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--no-undefined>)
set_target_properties(sightline_shared PROPERTIES OUTPUT_NAME sightline VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})

if(CLI_SOURCES)
  add_library(sightline_server STATIC ${SERVER_SOURCES} ${OPENAPI_SOURCE})
  target_include_directories(sightline_server PUBLIC src include)
  target_link_libraries(sightline_server PUBLIC dep::gnutls dep::jansson dep::microhttpd dep::sodium
                        Threads::Threads m)

  # The library exports only its API, so the command has its own build of these helpers.
  set(CLI_HELPERS array clock download error files http json_keys markup monitor socket_path text
      text_list)
  list(TRANSFORM CLI_HELPERS REPLACE ".+" "src/base/\\0.c")
  add_executable(sightline ${CLI_SOURCES} ${CLI_HELPERS})
  target_include_directories(sightline PRIVATE src)
  target_link_libraries(sightline PRIVATE sightline_server sightline_shared dep::curl dep::edit)
  include(cmake/console.cmake)
  include(cmake/demo.cmake)
  include(cmake/install.cmake)
endif()

if(SIGHTLINE_TESTS)
  enable_testing()
  find_dependency_by_name(cmocka cmocka.h)
  add_library(sightline_core STATIC)
  target_link_libraries(sightline_core PUBLIC sightline_objects)
  file(GLOB UNIT_TESTS CONFIGURE_DEPENDS tests/unit/test_*.c)
  foreach(source ${UNIT_TESTS})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE sightline_core dep::cmocka)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
  target_link_libraries(test_server_threads PRIVATE sightline_server sightline_core)
endif()
