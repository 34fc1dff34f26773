#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "db/records.hpp"
#include "runtime/verification/inspector.hpp"

namespace vktune {

/// Throws InputError, with the memory needed and the memory there is, if a fixture would not fit on the device.
void check_fixture_fits(const Problem& problem, const DeviceInfo& device);

struct FixtureOptions {
  bool is_timed = true;  // and so needs copies of its inputs
  bool has_outliers = true;
};

/// A problem's operands and expected results on the device. Every operand lies between margins of poison.
class Fixture {
 public:
  /// Runs the family's reference kernel, and throws Error if that disagrees with float64 on the host.
  Fixture(std::shared_ptr<Engine> engine, const TemplateLibrary& library, const Problem& problem,
          FixtureOptions options = {});

  const Problem& problem() const { return *call_.problem; }
  Engine& engine() const { return *engine_; }

  /// Runs it on poisoned outputs and workspace, and checks every result, every input and the margins. It does so
  /// again with the problem's outliers.
  Trial verify(const Executable& executable);

  /// Queues one run. Successive runs take successive copies of the inputs, so none finds them in the cache.
  void run(const Executable& executable);

 private:
  enum class Inputs : std::uint8_t { plain, with_outliers };

  struct Storage {
    Buffer buffer;
    std::uint64_t pitch = 0;  // from one copy to the next; inputs only
    Buffer with_outliers{};
  };

  std::vector<Span> operands(std::uint64_t copy) const;
  std::vector<Span> operands_with_outliers() const;
  float scale() const;
  Span workspace(const Executable& executable);
  void write_inputs();
  void write_outliers();
  std::vector<Buffer> compute_expected(std::vector<Span> spans);
  void check_built_in_reference();
  void check_users_reference();
  void check_margins(Span whole, std::uint64_t used_bytes, DType dtype);
  Expectation expectation(std::size_t output, Inputs inputs) const;
  Trial verify_on(const Executable& executable, Inputs inputs);

  std::shared_ptr<Engine> engine_;
  const TemplateLibrary* library_;
  Inspector inspector_;
  Call call_;
  std::uint64_t copies_;
  Outliers outliers_;
  std::vector<Storage> storage_;
  std::vector<Buffer> expected_;  // for each operand; empty for an input
  std::vector<Buffer> expected_with_outliers_;
  bool reads_outputs_ = false;  // as a user's kernel may. They then start with values, not with poison.
  Buffer workspace_;
  std::uint64_t next_copy_ = 0;
};

}  // namespace vktune
