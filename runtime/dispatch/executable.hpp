#pragma once

#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "generator/plan.hpp"
#include "runtime/dispatch/pipeline_store.hpp"
#include "runtime/dispatch/usage_log.hpp"
#include "runtime/vulkan/commands.hpp"

namespace vktune {

/// A plan made ready to record: pipelines, and push constants in which only addresses and scalars are left open.
class Executable : public std::enable_shared_from_this<Executable> {
 public:
  using Future = std::shared_future<std::shared_ptr<const Executable>>;

  /// What `record` works in, kept between calls so that it allocates nothing.
  struct Scratch {
    std::vector<std::byte> arguments;
    std::vector<Access> accesses;
  };

  /// For traces and for the log of usage.
  struct Origin {
    std::string kernel;
    std::string problem;
    std::shared_ptr<CallCounter> calls;  // may be null
  };

  /// Compiles what the store lacks. Throws CompileError.
  Executable(const Plan& plan, const Call& call, const DeviceInfo& device, PipelineStore& pipelines,
             Origin origin = {});

  /// A promise, which stands for one that is being built. It can be launched, but not recorded.
  Executable(const Call& call, std::uint64_t workspace_bytes, Future future);

  bool is_promise() const { return future_.valid(); }
  const Future& future() const { return future_; }

  const Origin& origin() const { return origin_; }
  const std::vector<Operand>& operands() const { return operands_; }
  const std::vector<Scalar>& default_scalars() const { return default_scalars_; }
  std::uint64_t workspace_bytes() const { return workspace_bytes_; }

  /// The same for all executables of one call that record the same commands, with the same code.
  std::string fingerprint() const;

  /// The most of any pass.
  Statistics statistics() const;

  void count_call() const {
    if (origin_.calls) origin_.calls->fetch_add(1, std::memory_order_relaxed);
  }

  /// `addresses` has those of the operands, then those of the workspace and the counters. `scalars` follows
  /// Call::scalars.
  void record(DispatchSink& sink, std::span<const std::uint64_t> addresses, std::span<const Scalar> scalars,
              Scratch& scratch) const;

 private:
  struct ScalarUse {
    std::uint32_t offset = 0;
    std::size_t index = 0;
    DType dtype = DType::f32;
  };

  struct Step {
    std::shared_ptr<const Pipeline> pipeline;
    std::vector<std::byte> arguments{};
    std::vector<std::pair<std::uint32_t, BufferUse>> buffers{};  // by offset in the arguments
    std::vector<ScalarUse> scalars{};
    std::optional<std::uint32_t> first_group{};  // the offsets of the arguments that tell where a slice starts
    std::optional<std::uint32_t> first_thread{};
    std::optional<std::uint32_t> turn{};  // that of the argument that counts the runs of a repeated pass
    std::uint64_t turns = 1;
    std::size_t followers = 0;  // the next steps, which take their turns with this one
    std::uint64_t groups = 0;
    std::uint64_t slice_groups = 0;
    double slice_seconds = 0;
  };

  static std::optional<std::string> why_unsliceable(const Step& step);
  static void fill_in(const Step& step, std::span<const std::uint64_t> addresses, std::span<const Scalar> scalars,
                      Scratch& scratch);
  static void record_grid(DispatchSink& sink, const Step& step, Scratch& scratch);
  static void bind_argument(Step& step, const ShaderArgument& argument, const Dispatch& dispatch, const Call& call);

  std::vector<Step> steps_;
  std::vector<Operand> operands_;
  std::vector<Scalar> default_scalars_;
  std::uint64_t workspace_bytes_;
  Future future_;
  Origin origin_;
};

}  // namespace vktune
