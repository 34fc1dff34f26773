# At install time: copies the libraries that LIBRARY needs from PREFIXES, and makes them find each other.
# The C++ runtime stays the system's, which the GPU driver shares.

file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${LIBRARY}
     RESOLVED_DEPENDENCIES_VAR needed CONFLICTING_DEPENDENCIES_PREFIX conflicting
     PRE_EXCLUDE_REGEXES "^libstdc\\+\\+" "^libgcc_s")
set(folder "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/vktune")
foreach(path IN LISTS needed)
  foreach(prefix IN LISTS PREFIXES)
    cmake_path(IS_PREFIX prefix ${path} NORMALIZE is_private)
    if(is_private)
      cmake_path(GET path FILENAME name)
      message(STATUS "Installing: ${folder}/${name}")
      file(REMOVE ${folder}/${name})
      file(COPY_FILE ${path} ${folder}/${name})
      execute_process(COMMAND ${PATCHELF} --set-rpath "$ORIGIN" ${folder}/${name} COMMAND_ERROR_IS_FATAL ANY)
      list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_PREFIX}/lib/vktune/${name}")
    endif()
  endforeach()
endforeach()
