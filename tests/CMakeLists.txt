find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

add_library(vktune-faults MODULE helpers/fault_injector.cpp)
target_link_libraries(vktune-faults PRIVATE Vulkan::Headers ${CMAKE_DL_LIBS})
set_target_properties(vktune-faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX "/(fault_injector|fuzzer)\\.cpp$")
add_executable(vktune-tests ${test_sources} ${PROJECT_SOURCE_DIR}/benchmarks/replay/recorded_space.cpp)
target_link_libraries(vktune-tests PRIVATE vktune-internal GTest::gtest SQLite::SQLite3 SPIRV-Tools-opt)
target_compile_options(vktune-tests PRIVATE -O0)  # they compile in half the time
target_compile_definitions(vktune-tests PRIVATE VKTUNE_SOURCES="${PROJECT_SOURCE_DIR}")
target_precompile_headers(vktune-tests PRIVATE <gtest/gtest.h> <nlohmann/json.hpp> <fmt/format.h> <algorithm> <filesystem> <random>)
compile_in_units(vktune-tests)
add_dependencies(vktune-tests vktune-cli vktune-faults vktune-bench-kernels vktune-bench-host)
set_target_properties(vktune-tests vktune-faults PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/../lib/vktune")
install(TARGETS vktune-tests vktune-faults DESTINATION bin COMPONENT checks EXCLUDE_FROM_ALL)

# It links only with VKTUNE_FUZZ, but the linter needs its compile command.
add_executable(vktune-fuzz EXCLUDE_FROM_ALL fuzz/fuzzer.cpp fuzz/readers.cpp)
target_link_libraries(vktune-fuzz PRIVATE vktune-internal GTest::gtest -fsanitize=fuzzer)
target_compile_definitions(vktune-fuzz PRIVATE VKTUNE_SOURCES="${PROJECT_SOURCE_DIR}")

# Everyday runs leave out the tests labelled "slow".
set(slow_suites "LongTail/Families.*:*/RandomGemm.*:*/MixedGemm.*:*/SpecialFunctions.*:*/RandomConv.*:*/RandomReduce.*:*/RandomAttention.*:*/RandomFlexAttention.*:*/RandomPairwise.*:*/RandomFusion.*:*/DefaultWithOutliers.*:*/SplitGemm.*:*/SplitAttention.*:Templates.CompileFor*:Templates.FitTheRecorded*:*/OperatorsOnDevice.*/f64:UsersKernel.AWinnerIs*:UsersKernel.AMerged*:UsersKernel.AFailure*:UsersKernel.Meets*:Robustness.EightTuners*:Robustness.TimeSpentSuspended*:Replaying.*:HostBenchmarks.*:WholeCheck.*:TuningOutput.ASurvey*")
set(slow_python_files "(compile|family_|field_|launcher|library_|slow_|transforms).*|capture|conformance|distributed|examples|flex_attention|leaks|long_tail_layers|models|pairwise|processes|random|ray|report|sharing|special|tuning|versus")
set(slow_jax_files "control_flow|elementwise|field_(interrupts|order)|load|operations|pairwise|training")

# Where kernels are many and small, lavapipe takes longer to optimise them than they run.
set(unoptimised GALLIVM_PERF=nopt)
# An optimiser may reorder the arithmetic of these.
set(optimised_suites "Numerics.*:*/RealMath.*:*/FarFromZero.*")
set(slow_optimised_suites "*/LoneMath.*:*/FiniteMasks.*")
# The convolutions that are left out meet subgroups only in the register tiles, which the products cover.
set(subgroup_suites "Numerics.*:*/FarFromZero.*:*/RandomReduce.*:*/RandomAttention.*:*/RandomGemm.*:*/RandomConv.*-*/RandomConv.*tiled*:*/RandomConv.*winograd*")
set(optimised_python_files "examples|field_numerics|leaks|pairwise|report|tuning|versus")

set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
gtest_discover_tests(vktune-tests ${discovery} TEST_FILTER "${optimised_suites}" PROPERTIES TIMEOUT 600)
gtest_discover_tests(vktune-tests ${discovery} TEST_FILTER "-${optimised_suites}:${slow_optimised_suites}:${slow_suites}" PROPERTIES TIMEOUT 600 ENVIRONMENT ${unoptimised})
gtest_discover_tests(vktune-tests ${discovery} TEST_FILTER "${slow_suites}" PROPERTIES TIMEOUT 600 LABELS slow ENVIRONMENT ${unoptimised})
gtest_discover_tests(vktune-tests ${discovery} TEST_FILTER "${slow_optimised_suites}" PROPERTIES TIMEOUT 600 LABELS slow)

if(NOT VKTUNE_SANITIZE)
  # Other versions of Mesa and LLVM rearrange other arithmetic.
  foreach(driver lavapipe-debian lavapipe-backports)
    add_test(NAME Drivers.${driver} COMMAND ${PROJECT_SOURCE_DIR}/tools/on-driver ${driver} --tests
             --gtest_filter=${optimised_suites}:*/LoneMath.*:*/IntegerMath.*:*OperatorsOnDevice.*)
    set_tests_properties(Drivers.${driver} PROPERTIES TIMEOUT 1200 COST 100 SKIP_RETURN_CODE 77 LABELS slow)
  endforeach()
  # Other GPUs' compilers. tools/compile_picks.py with no arguments takes all of them, and every problem.
  foreach(driver amd-navi31 intel-dg2 nvk-ampere)
    add_test(NAME Drivers.${driver}.picks COMMAND ${PROJECT_SOURCE_DIR}/tools/python ${PROJECT_SOURCE_DIR}/tools/compile_picks.py
             ${driver} --every 12 --random 6 --verbose)
    add_test(NAME Drivers.${driver}.spills COMMAND ${PROJECT_SOURCE_DIR}/tools/on-driver ${driver} --tests --gtest_filter=Spills.*)
    set_tests_properties(Drivers.${driver}.picks Drivers.${driver}.spills PROPERTIES TIMEOUT 1200 SKIP_RETURN_CODE 77 LABELS slow)
  endforeach()
  # Lavapipe's subgroups have a lane for each 32 bits of its vectors. At 512 bits, Mesa 26 crashes as it compiles.
  add_test(NAME Subgroups.Of4 COMMAND vktune-tests --gtest_filter=${subgroup_suites})
  # With vectors that are wider than the CPU's, lavapipe's roundEven rounds ties away from zero.
  add_test(NAME Subgroups.Of16 COMMAND ${PROJECT_SOURCE_DIR}/tools/on-driver lavapipe-debian --tests
                                       --gtest_filter=${subgroup_suites}:Numerics.StoresRoundToNearestEven)
  foreach(lanes 4 16)
    math(EXPR bits "32 * ${lanes}")
    set_tests_properties(Subgroups.Of${lanes} PROPERTIES TIMEOUT 1200 COST 100 SKIP_RETURN_CODE 77 LABELS slow
                         ENVIRONMENT "LP_NATIVE_VECTOR_WIDTH=${bits};${unoptimised}")
  endforeach()
  add_test(NAME Install.AProgramOutsideTheTreeGetsTheTunedKernel
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR} ${CMAKE_COMMAND})
  set_tests_properties(Install.AProgramOutsideTheTreeGetsTheTunedKernel PROPERTIES COST 20)  # or it runs last, alone
endif()
if(VKTUNE_PRIVATE_PREFIXES AND NOT VKTUNE_SANITIZE)
  add_test(NAME Install.ABundleNeedsNothingFromTheTree COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/bundle_test.sh ${PROJECT_SOURCE_DIR})
  set_tests_properties(Install.ABundleNeedsNothingFromTheTree PROPERTIES COST 20)
endif()

set(python_environment VKTUNE_VALIDATION=1)
if(VKTUNE_PRIVATE_PREFIXES)
  # conda-forge's validation layer needs its newer C++ runtime.
  list(GET VKTUNE_PRIVATE_PREFIXES 0 prefix)
  list(APPEND python_environment LD_PRELOAD=${prefix}/lib/libstdc++.so.6)
endif()

# A Python process for each file. The frameworks are not built with the sanitizers.
file(GLOB python_tests CONFIGURE_DEPENDS python/test_*.py jax/test_*.py)
foreach(path IN LISTS python_tests)
  cmake_path(GET path STEM name)
  if(path MATCHES "/jax/[^/]*$")
    set(name Jax.${name})
  else()
    set(name PyTorch.${name})
  endif()
  if(NOT VKTUNE_SANITIZE)
    add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tools/python -m pytest ${path})
    set_tests_properties(${name} PROPERTIES TIMEOUT 1200 COST 100 SKIP_RETURN_CODE 77 ENVIRONMENT "${python_environment}")
    if(NOT name MATCHES "test_(${optimised_python_files})$")
      set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT ${unoptimised})
    endif()
    if(name MATCHES "^(PyTorch.test_(${slow_python_files})|Jax.test_(${slow_jax_files}))$")
      set_tests_properties(${name} PROPERTIES LABELS slow)
    endif()
  endif()
endforeach()
