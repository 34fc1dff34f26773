find_package(benchmark CONFIG REQUIRED)

add_executable(vktune-benchmarks dispatch.cpp epilogue.cpp)
target_link_libraries(vktune-benchmarks PRIVATE vktune vktune_options benchmark::benchmark)
set_target_properties(vktune-benchmarks PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/../lib/vktune")
install(TARGETS vktune-benchmarks RUNTIME DESTINATION bin COMPONENT checks EXCLUDE_FROM_ALL)
install(PROGRAMS compare_cuda.py model_targets.py compare_torch.py DESTINATION bin COMPONENT checks EXCLUDE_FROM_ALL)
install(FILES cuda_times.py cuda_problems.py cuda_attention.py torch_steps.py targets.json memory_targets.json DESTINATION bin COMPONENT checks EXCLUDE_FROM_ALL)
