#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "db/records.hpp"
#include "tuner/inspector.hpp"

namespace vktune {

/// Throws InputError, with the memory needed and the memory there is, if a fixture would not fit on the device.
void check_fixture_fits(const Problem& problem, const DeviceInfo& device);

/// Compiles the reference kernels that a fixture will run.
void prepare_references(Engine& engine, const TemplateLibrary& library, const Problem& problem);

/// A problem's operands and expected results on the device. Every operand lies between margins of poison.
class Fixture {
 public:
  /// Runs the family's reference kernel, and throws Error if that disagrees with float64 on the host.
  Fixture(std::shared_ptr<Engine> engine, const TemplateLibrary& library, const Problem& problem);

  const Problem& problem() const { return *call_.problem; }
  Engine& engine() const { return *engine_; }

  /// Runs it once on poisoned outputs and workspace, and checks every result, every input and the margins.
  Trial verify(const Executable& executable);

  /// Queues one run. Successive runs take successive copies of the inputs, so none finds them in the cache.
  void run(const Executable& executable);

 private:
  struct Storage {
    Buffer buffer;
    Buffer expected{};        // outputs only
    std::uint64_t pitch = 0;  // from one copy to the next; inputs only
  };

  std::vector<Span> operands(std::uint64_t copy) const;
  Span workspace(const Executable& executable);
  void write_inputs();
  void compute_expected(const TemplateLibrary& library);
  void check_expected_on_host(std::size_t operand) const;
  void check_expected_is_written(std::size_t operand) const;
  void check_margins(Span whole, std::uint64_t used_bytes, DType dtype);

  std::shared_ptr<Engine> engine_;
  Inspector inspector_;
  Call call_;
  std::vector<Storage> storage_;
  Buffer workspace_;
  std::uint64_t copies_;
  std::uint64_t next_copy_ = 0;
};

}  // namespace vktune
