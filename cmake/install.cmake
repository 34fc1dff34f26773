# The installation is relocatable:
#   bin/vktune  include/vktune/  lib/libvktune.so  lib/libvktune-internal.so  lib/cmake/vktune/  share/doc/vktune/
#   lib/vktune/   the worker, the launcher's library, shipped databases, and the libraries that came from VKTUNE_PRIVATE_PREFIXES

include(CMakePackageConfigHelpers)

set_target_properties(vktune vktune-internal PROPERTIES INSTALL_RPATH "$ORIGIN/vktune")
set_target_properties(vktune-worker PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
set_target_properties(vktune-cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/../lib/vktune")

install(TARGETS vktune EXPORT vktune LIBRARY DESTINATION lib)
install(TARGETS vktune-internal LIBRARY DESTINATION lib)
install(TARGETS vktune-cli RUNTIME DESTINATION bin)
install(TARGETS vktune-worker RUNTIME DESTINATION lib/vktune)
install(TARGETS cuda-as-vk LIBRARY DESTINATION lib/vktune)
install(FILES ${shipped_databases} DESTINATION lib/vktune/shipped PERMISSIONS OWNER_READ GROUP_READ WORLD_READ)
install(DIRECTORY include/vktune DESTINATION include)
install(FILES LICENSE DESTINATION share/doc/vktune)
install(DIRECTORY licenses DESTINATION share/doc/vktune)
install(EXPORT vktune NAMESPACE vktune:: FILE vktuneConfig.cmake DESTINATION lib/cmake/vktune)
write_basic_package_version_file(vktuneConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/vktuneConfigVersion.cmake DESTINATION lib/cmake/vktune)

if(VKTUNE_PRIVATE_PREFIXES)
  find_program(PATCHELF patchelf REQUIRED)
  install(CODE "
    set(LIBRARY \"$<TARGET_FILE:vktune>\")
    set(PREFIXES \"${VKTUNE_PRIVATE_PREFIXES}\")
    set(PATCHELF \"${PATCHELF}\")
    include(\"${CMAKE_CURRENT_LIST_DIR}/copy_private_libraries.cmake\")")
endif()
