# `cmake --install` and CPack. What is installed finds its parts by relative paths, so it can move.

include(GNUInstallDirs)

file(RELATIVE_PATH BIN_TO_LIB "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH PC_TO_PREFIX "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
file(RELATIVE_PATH PREFIX_TO_INCLUDE "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
string(REGEX REPLACE "/$" "" PC_TO_PREFIX "${PC_TO_PREFIX}")
if(APPLE)
  set(ORIGIN @loader_path)
else()
  set(ORIGIN $ORIGIN)
endif()
set_property(TARGET sightline PROPERTY INSTALL_RPATH "${ORIGIN}/${BIN_TO_LIB}")

if(SIGHTLINE_BUNDLE AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set_property(TARGET sightline APPEND PROPERTY INSTALL_RPATH "${ORIGIN}/${BIN_TO_LIB}/sightline")
  set_property(TARGET sightline_shared PROPERTY INSTALL_RPATH "${ORIGIN}/sightline")
  set(PC_RPATH "-Wl,-rpath,\${libdir}")
  string(CONFIGURE [[
    get_filename_component(libdir "@CMAKE_INSTALL_LIBDIR@" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
    get_filename_component(docdir "@CMAKE_INSTALL_DOCDIR@" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
    message(STATUS "Bundling libraries in $ENV{DESTDIR}${libdir}/sightline")
    execute_process(
      COMMAND "@SIGHTLINE_BUNDLE@/bin/python" -B "@PROJECT_SOURCE_DIR@/tools/bundle.py"
              "@SIGHTLINE_BUNDLE@" "$<TARGET_FILE:sightline>" "@SIGHTLINE_FONT@"
              "$ENV{DESTDIR}${libdir}/sightline" "$ENV{DESTDIR}${docdir}"
      COMMAND_ERROR_IS_FATAL ANY)
  ]] BUNDLE_CODE @ONLY)
  install(CODE "${BUNDLE_CODE}")
else()
  set_target_properties(sightline sightline_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  # That leaves out folders inside the checkout, such as .deps.
  cmake_path(IS_PREFIX PROJECT_SOURCE_DIR "${duckdb_LIBRARY}" LIBRARIES_IN_CHECKOUT)
  if(LIBRARIES_IN_CHECKOUT)
    cmake_path(GET duckdb_LIBRARY PARENT_PATH folder)
    set_property(TARGET sightline sightline_shared APPEND PROPERTY INSTALL_RPATH "${folder}")
  endif()
endif()

configure_file(cmake/sightline.pc.in sightline.pc @ONLY)
install(TARGETS sightline sightline_shared)
install(FILES include/sightline.h TYPE INCLUDE)
install(FILES "${PROJECT_BINARY_DIR}/sightline.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES docs/sightline.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES LICENSE "${CONSOLE_FOLDER}/console-licences.txt" TYPE DOC)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  string(CONFIGURE [[
    get_filename_component(PROGRAM "@CMAKE_INSTALL_BINDIR@/sightline" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
    set(OUTPUT "@PROJECT_BINARY_DIR@/sightline.service")
    include("@PROJECT_SOURCE_DIR@/cmake/service.cmake")
  ]] SERVICE_CODE @ONLY)
  install(CODE "${SERVICE_CODE}" COMPONENT service)
  install(FILES "${PROJECT_BINARY_DIR}/sightline.service" DESTINATION lib/systemd/system
          COMPONENT service)
  install(FILES cmake/sightline.sysusers DESTINATION lib/sysusers.d RENAME sightline.conf
          COMPONENT service)
endif()

string(TOLOWER "sightline-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}"
       CPACK_PACKAGE_FILE_NAME)
set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
include(CPack)
