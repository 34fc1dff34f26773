#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/records.hpp"
#include "generator/formula/primitives.hpp"
#include "generator/search_space.hpp"
#include "runtime/verification/self_test.hpp"
#include "support/disk_cache.hpp"

namespace vktune {

/// Something small that a driver must get right once, before its subject serves a user. It is a template on a sample
/// problem, a self-test, or a function of the maths library in a dtype.
struct Proof {
  std::string subject;
  std::string variant{};  // the sample's key, or the dtype
  std::string hash{};     // of the code that it runs
  const Template* kernel = nullptr;
  ProblemPtr sample{};
  const SelfTest* test = nullptr;
  const Primitive* function = nullptr;
  DType dtype = DType::f32;
  bool is_excused = false;  // tuning or a release has shown it right, so it need not run; a failure still counts
};

struct Verdict {
  enum class Kind : std::uint8_t {
    right,
    skipped,  // the device cannot run it
    inexact,  // a function is off by more than it should be, but by little
    wrong,
  };

  Kind kind = Kind::right;
  std::string message{};
  std::string config{};  // the one that was wrong
};

/// Which proofs a call needs on one driver, and their verdicts, which the cache keeps. Threads may share it.
/// The library and the device must outlive it.
class ProofBook {
 public:
  ProofBook(const TemplateLibrary& library, const DeviceInfo& device, const TuningData& data);

  /// Of the template, on the sample that is nearest to the call's problem.
  std::optional<Proof> proof_of(const Template& kernel, const Call& call) const;

  /// Those of the functions that the call's formula has, and then that one, which a wrong function would fail too.
  std::vector<Proof> proofs_of(const Template& kernel, const Call& call) const;

  /// Every one that suits the device, in an order that all processes share.
  std::vector<Proof> all() const;

  std::optional<Verdict> find(const Proof& proof) const;
  void remember(const Proof& proof, const Verdict& verdict) const;

 private:
  const std::vector<Proof>& samples_of(const Template& kernel, DType dtype) const;
  Proof proof_of(const SelfTest& test) const;
  Proof proof_of(const Primitive& function, DType dtype) const;

  const TemplateLibrary* library_;
  const DeviceInfo* device_;
  std::set<const Template*> verified_;
  bool is_shipped_;  // whether all that has no winners was tested on this driver before the release
  DiskCache cache_{"checks"};
  mutable std::mutex mutex_;  // for all below
  mutable std::map<std::pair<const Template*, DType>, std::vector<Proof>> samples_;
  mutable std::map<std::string, std::optional<Verdict>> verdicts_;
};

}  // namespace vktune
