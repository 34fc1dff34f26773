# Makes each export of db/shipped/ a read-only database in lib/vktune/shipped/, and lists them in shipped_databases.

file(GLOB exports CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/db/shipped/*.json)
set(shipped_databases "")
foreach(export IN LISTS exports)
  cmake_path(GET export STEM LAST_ONLY name)
  set(database ${PROJECT_BINARY_DIR}/lib/vktune/shipped/${name}.db)
  add_custom_command(
    OUTPUT ${database}
    COMMAND ${CMAKE_COMMAND} -E rm -f ${database}.new
    COMMAND vktune-cli db merge ${export} --db ${database}.new
    COMMAND chmod a-w ${database}.new
    COMMAND ${CMAKE_COMMAND} -E rename ${database}.new ${database}
    DEPENDS ${export} vktune-cli vktune-internal
    COMMENT "Building the shipped database ${name}"
    VERBATIM)
  list(APPEND shipped_databases ${database})
endforeach()

# All that is installed.
add_custom_target(product ALL DEPENDS ${shipped_databases})
add_dependencies(product vktune-cli vktune cuda-as-vk)
