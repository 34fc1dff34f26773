find_package(benchmark CONFIG REQUIRED)

add_executable(vktune-bench-kernels kernels/main.cpp kernels/epilogue.cpp)
target_link_libraries(vktune-bench-kernels PRIVATE vktune_flags benchmark::benchmark)

add_executable(vktune-bench-host host/main.cpp host/allocation.cpp host/recording.cpp host/selection.cpp)
target_link_libraries(vktune-bench-host PRIVATE vktune-internal benchmark::benchmark)

add_executable(vktune-replay replay/main.cpp replay/recorded_space.cpp)
target_link_libraries(vktune-replay PRIVATE vktune_flags)

foreach(program IN ITEMS vktune-bench-kernels vktune-bench-host vktune-replay)
  compile_in_units(${program})
endforeach()

set(checks DESTINATION bin COMPONENT checks EXCLUDE_FROM_ALL)
set_target_properties(vktune-bench-kernels vktune-bench-host PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/../lib/vktune")
install(TARGETS vktune-bench-kernels vktune-bench-host RUNTIME ${checks})
install(PROGRAMS unseen.py record_spaces.py ${checks})
install(FILES commands.py spaces.json ${checks})
