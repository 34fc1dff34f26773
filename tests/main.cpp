#include <gtest/gtest.h>

#include <cstdlib>

#include "support/platform.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/scratch.hpp"

int main(int argc, char** argv) {
  // No test may touch the user's files, and all run with the runtime's checks on unless the caller says otherwise.
  const vktune::test::Scratch home;
  setenv("XDG_DATA_HOME", (home / "data").c_str(), 1);
  setenv("VKTUNE_CACHE", (home / "cache").c_str(), 0);
  setenv("VKTUNE_VALIDATION", "1", 0);
  setenv("VKTUNE_GUARD_ADDRESSES", "1", 0);
  setenv("VKTUNE_SHIPPED", (home / "shipped").c_str(), 1);
  unsetenv("VKTUNE_DB");
  unsetenv("VKTUNE_TEMPLATES");
  // Google Test starts a death test by this name, and does not look in PATH.
  std::string program = vktune::test::beside_tests("vktune-tests");
  argv[0] = program.data();
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
