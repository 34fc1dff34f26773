#pragma once

#include <gtest/gtest.h>

#include <thread>

#include "support/clock.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/sql.hpp"
#include "tests/helpers/toy_template.hpp"

namespace vktune::test {

/// The command tunes gemm/toy into a.db, on a CPU driver.
class TuningTest : public testing::Test {
 protected:
  void SetUp() override {
    if (device < 0) GTEST_SKIP() << "these must not run on a GPU, and there is no CPU driver";
  }

  std::vector<std::string> tune_toy(std::vector<std::string> more = {},
                                    const std::string& problem = "gemm:m=24,n=20,k=16") const {
    more.insert(more.end(),
                {"--device", std::to_string(device), "--db", database, "--only", "gemm/toy", "--problem", problem});
    return more;
  }

  /// So many right configs that a run is still going when the test steps in.
  void write_many_modes(int count) const {
    std::string modes = "0";
    for (int mode = 101; mode < 100 + count; ++mode) modes += "," + std::to_string(mode);
    write_toy_template(scratch, modes);
  }

  std::string query(const std::string& statement) const { return sql(database, statement); }

  int rows(const std::string& source = "measurements WHERE stage = 'search'") const {
    const std::string count = std::filesystem::exists(database) ? query("SELECT count(*) FROM " + source) : "0";
    return count.starts_with("error") ? 0 : std::stoi(count);
  }

  void wait_for_rows(int count, const std::string& source = "measurements WHERE stage = 'search'") const {
    const Clock::time_point deadline = seconds_from_now(120);
    while (rows(source) < count && Clock::now() < deadline) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

  int device = cpu_device();
  Scratch scratch;
  std::filesystem::path database = scratch / "disk/a.db";
  ScopedEnvironment templates{"VKTUNE_TEMPLATES", scratch / "templates"};
};

}  // namespace vktune::test
