# Plain searches, so that conda-forge's packages, the Vulkan SDK or a distribution's packages all serve.

find_package(Threads REQUIRED)
find_package(Vulkan 1.3 REQUIRED)
find_package(SQLite3 3.35 REQUIRED)
find_package(fmt 9 CONFIG REQUIRED)
find_package(nlohmann_json 3.11 CONFIG REQUIRED)
find_package(CLI11 2.1 CONFIG REQUIRED)
find_package(SPIRV-Tools-opt CONFIG REQUIRED)
find_package(spirv_cross_c_shared CONFIG REQUIRED)

# These have no CMake package that all those sources ship.
find_path(VMA_INCLUDE_DIR vk_mem_alloc.h PATH_SUFFIXES vma HINTS ${Vulkan_INCLUDE_DIR} REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(IMATH_INCLUDE_DIR Imath/half.h REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/encodedstream.h REQUIRED)
find_path(SHADERC_INCLUDE_DIR shaderc/shaderc.hpp HINTS ${Vulkan_INCLUDE_DIR} REQUIRED)
find_library(SHADERC_LIBRARY NAMES shaderc_shared shaderc NAMES_PER_DIR HINTS $ENV{VULKAN_SDK}/lib REQUIRED)
add_library(shaderc::shaderc UNKNOWN IMPORTED)
set_target_properties(shaderc::shaderc PROPERTIES IMPORTED_LOCATION ${SHADERC_LIBRARY}
                      INTERFACE_INCLUDE_DIRECTORIES ${SHADERC_INCLUDE_DIR})

# shaderc reports no version, so the SPIR-V cache is keyed by the library itself.
file(SHA1 ${SHADERC_LIBRARY} SHADERC_ID)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${SHADERC_LIBRARY})

# Debian 12's libshaderc.so lacks most of glslang, and crashes when it is given it. The static libraries work.
include(CheckCXXSourceCompiles)
set(CMAKE_REQUIRED_LIBRARIES shaderc::shaderc)
check_cxx_source_compiles("#include <shaderc/shaderc.h>\nint main() { shaderc_compiler_initialize(); }" SHADERC_LINKS_ALONE)
unset(CMAKE_REQUIRED_LIBRARIES)
if(NOT SHADERC_LINKS_ALONE)
  find_library(SHADERC_STATIC_LIBRARY libshaderc_combined.a REQUIRED)
  set_target_properties(shaderc::shaderc PROPERTIES IMPORTED_LOCATION ${SHADERC_STATIC_LIBRARY})
  target_link_libraries(shaderc::shaderc INTERFACE
    "$<LINK_GROUP:RESCAN,-lglslang,-lSPIRV,-lMachineIndependent,-lGenericCodeGen,-lOGLCompiler,-lOSDependent,-lSPIRV-Tools-opt,-lSPIRV-Tools>")
endif()
