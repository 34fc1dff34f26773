cmake_minimum_required(VERSION 3.25)
project(vktune VERSION 0.1.0 LANGUAGES CXX)

option(VKTUNE_TESTS "Build the tests and the benchmarks" OFF)
option(VKTUNE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(VKTUNE_FUZZ "Instrument for libFuzzer, which needs Clang" OFF)
option(VKTUNE_PRECOMPILE "Precompile the library's common headers: faster once, but ccache cannot keep the result" OFF)
option(VKTUNE_WERROR "Make compiler warnings errors" OFF)
set(VKTUNE_PRIVATE_PREFIXES "" CACHE STRING "Prefixes whose libraries are copied into the installation")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the installation's layout, because the library finds its worker by a relative path.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(dependencies)
include(units)

# What all of vktune's own code is compiled with.
add_library(vktune_options INTERFACE)
target_include_directories(vktune_options INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(vktune_options INTERFACE VKTUNE_VERSION="${PROJECT_VERSION}")
# Vulkan's structures are meant to be zero where they are not named.
target_compile_options(vktune_options INTERFACE -Wall -Wextra -Wconversion -Wshadow -Wno-missing-field-initializers
                       -fno-semantic-interposition $<$<BOOL:${VKTUNE_WERROR}>:-Werror>)
target_link_libraries(vktune_options INTERFACE fmt::fmt nlohmann_json::nlohmann_json Vulkan::Vulkan Threads::Threads)
if(VKTUNE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
if(VKTUNE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

include(ops)

file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} templates/* workloads/*.json reports/page/*)
add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/embedded.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${embedded}" -DOUTPUT=${PROJECT_BINARY_DIR}/embedded.cpp -P cmake/embed.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS ${embedded} cmake/embed.cmake
  VERBATIM)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS support/*.cpp generator/*.cpp db/*.cpp runtime/*.cpp tuner/*.cpp reports/*.cpp
     graph/*.cpp ops/*.cpp bindings/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "(_main|/cuda_as_vk)\\.cpp$")
add_library(vktune_objects OBJECT ${library_sources} ${PROJECT_BINARY_DIR}/embedded.cpp)
target_include_directories(vktune_objects SYSTEM PRIVATE ${VMA_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR} ${IMATH_INCLUDE_DIR} ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(vktune_objects PUBLIC vktune_options shaderc::shaderc SPIRV-Tools-opt spirv-cross-c-shared SQLite::SQLite3 ${CMAKE_DL_LIBS})
if(VKTUNE_PRECOMPILE)
  target_precompile_headers(vktune_objects PRIVATE <algorithm> <chrono> <deque> <filesystem> <functional> <future> <map> <random> <ranges> <set>
                            <unordered_map> <variant> <fmt/ranges.h> <nlohmann/json.hpp>)
endif()
set_source_files_properties(runtime/vulkan/vma.cpp PROPERTIES COMPILE_OPTIONS "-w;-fvisibility=hidden" SKIP_PRECOMPILE_HEADERS ON)

# Cached SPIR-V holds only for the specialiser that made it.
file(GLOB specialiser_sources CONFIGURE_DEPENDS generator/specialiser/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${specialiser_sources})
set(compiler_id ${PROJECT_VERSION}-${SHADERC_ID})
foreach(source IN LISTS specialiser_sources)
  file(SHA1 ${source} source_id)
  string(SHA1 compiler_id ${compiler_id}${source_id})
endforeach()
set_source_files_properties(generator/shader_compiler.cpp PROPERTIES COMPILE_DEFINITIONS VKTUNE_COMPILER_ID="${compiler_id}")

# Users' programs link this one, which exports only the public API.
add_library(vktune SHARED)
add_library(vktune::vktune ALIAS vktune)
target_include_directories(vktune INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(vktune PUBLIC cxx_std_20)
target_link_libraries(vktune PRIVATE vktune_objects)
target_link_options(vktune PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(vktune PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)

# The same code with every symbol, for the command, the worker and the tests.
add_library(vktune-internal SHARED)
target_link_libraries(vktune-internal PRIVATE vktune_objects PUBLIC vktune_options)
# Otherwise the unoptimised template instances of a program, such as the tests, replace the library's own.
target_link_options(vktune-internal PRIVATE LINKER:-Bsymbolic-functions)

add_executable(vktune-worker tuner/worker_main.cpp)
target_link_libraries(vktune-worker PRIVATE vktune-internal)
set_target_properties(vktune-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/vktune)

# For `python -m vktune.run`.
add_library(cuda-as-vk MODULE bindings/cuda_as_vk.cpp)
target_link_libraries(cuda-as-vk PRIVATE ${CMAKE_DL_LIBS})
target_link_options(cuda-as-vk PRIVATE LINKER:--as-needed)
set_target_properties(cuda-as-vk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/vktune)

# The benchmarks choose devices and problems, and report errors, as the command does.
add_library(vktune_flags OBJECT cli/flags.cpp cli/options.cpp cli/program.cpp)
target_link_libraries(vktune_flags PUBLIC vktune-internal CLI11::CLI11)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/(flags|options|program)\\.cpp$")
add_executable(vktune-cli ${cli_sources})
target_link_libraries(vktune-cli PRIVATE vktune_flags)
set_target_properties(vktune-cli PROPERTIES OUTPUT_NAME vktune)
add_dependencies(vktune-cli vktune-worker)

compile_in_units(vktune_objects)
compile_in_units(vktune_flags)
compile_in_units(vktune-cli)

include(shipped)
include(install)

if(VKTUNE_TESTS)
  enable_testing()
  # conda-forge's GoogleTest and Google Benchmark need its newer C++ runtime, which the run path finds.
  add_link_options(LINKER:--allow-shlib-undefined)
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
