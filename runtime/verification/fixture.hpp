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
  bool is_timed = true;  // as in the tuner. It then needs copies of its inputs.
  bool has_outliers = true;
  double host_flops = 1e6;     // to spend on checking the reference: a few milliseconds
  std::vector<Span> inputs{};  // by operand: dense integers to take in place of random ones, or an empty span
};

/// A problem's operands and expected results on the device. Every operand lies between margins of poison.
class Fixture {
 public:
  /// Runs the family's reference kernel, and throws Error if that disagrees with float64 on the host.
  Fixture(std::shared_ptr<Engine> engine, const TemplateLibrary& library, const Problem& problem,
          const FixtureOptions& options = {});

  const Problem& problem() const { return *call_.problem; }
  Engine& engine() const { return *engine_; }

  /// Runs it on poisoned outputs and workspace, and checks every result, every input and the margins. It does so
  /// again with the problem's outliers.
  Trial verify(const Executable& executable);

  /// Whether a kernel has written where it must not. The fixture can then judge no other.
  bool is_damaged() const { return is_damaged_; }

  /// Queues one run. Successive runs take successive copies of the inputs, so none finds them in the cache.
  void run(const Executable& executable);

 private:
  enum class Inputs : std::uint8_t { plain, with_outliers };

  struct Storage {
    Buffer buffer;
    std::uint64_t pitch = 0;  // from one copy to the next; inputs only
    Buffer with_outliers{};
    Buffer made{};  // the original of an input that the problem has made
  };

  std::vector<Span> operands(std::uint64_t copy) const;
  std::vector<Span> operands_with_outliers() const;
  float scale() const;
  Span workspace(const Executable& executable);
  void upload(const MadeInputs& made);
  void write_inputs();
  void write_outliers();
  std::vector<Buffer> compute_expected(std::vector<Span> spans);
  void check_built_in_reference(const MadeInputs& made, double host_flops);
  void check_users_reference(bool may_leave_elements);
  void check_margins(Span whole, std::uint64_t used_bytes, DType dtype);
  Expectation expectation(std::size_t output, Inputs inputs) const;
  Trial verify_on(const Executable& executable, Inputs inputs);

  std::shared_ptr<Engine> engine_;
  const TemplateLibrary* library_;
  Inspector inspector_;
  Call call_;
  std::uint64_t copies_;
  Outliers outliers_;
  std::vector<Span> given_;
  std::vector<Storage> storage_;
  std::vector<Buffer> expected_;  // for each operand; empty for an input
  std::vector<Buffer> expected_with_outliers_;
  bool reads_outputs_ = false;  // as a user's kernel may. They then start with values, not with poison.
  bool is_damaged_ = false;
  Buffer workspace_;
  std::uint64_t next_copy_ = 0;
};

}  // namespace vktune
