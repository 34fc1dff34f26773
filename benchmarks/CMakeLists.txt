find_package(benchmark CONFIG REQUIRED)

add_executable(vktune-benchmarks dispatch.cpp epilogue.cpp selection.cpp)
target_link_libraries(vktune-benchmarks PRIVATE vktune vktune_options benchmark::benchmark)
set_target_properties(vktune-benchmarks PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/../lib/vktune")
install(TARGETS vktune-benchmarks RUNTIME DESTINATION bin COMPONENT checks EXCLUDE_FROM_ALL)
install(PROGRAMS leave_one_out.py record_spaces.py compare_cuda.py model_targets.py compare_torch.py DESTINATION bin COMPONENT checks EXCLUDE_FROM_ALL)
install(FILES cuda_times.py cuda_problems.py cuda_attention.py torch_steps.py targets.json memory_targets.json spaces.json DESTINATION bin COMPONENT checks EXCLUDE_FROM_ALL)

add_executable(vktune-replay replay.cpp)
target_link_libraries(vktune-replay PRIVATE vktune vktune_options CLI11::CLI11)
