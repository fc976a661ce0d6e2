# Writes the systemd unit OUTPUT for the command at PROGRAM. It runs at install time, since only then
# is the prefix known; or alone, with cmake -P.

# A package can be unpacked anywhere, so its unit leaves systemd to find the command.
if(PROGRAM MATCHES "/_CPack_Packages/")
  set(PROGRAM sightline)
endif()
string(REPLACE "%" "%%" PROGRAM "${PROGRAM}")
file(READ "${CMAKE_CURRENT_LIST_DIR}/sightline.service.in" unit)
string(REPLACE "@PROGRAM@" "${PROGRAM}" unit "${unit}")
file(WRITE "${OUTPUT}" "${unit}")
