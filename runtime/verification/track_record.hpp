#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "db/records.hpp"
#include "generator/search_space.hpp"
#include "runtime/verification/proof_book.hpp"
#include "support/disk_cache.hpp"

namespace vktune {

/// How far a config may be trusted with a problem, best first.
enum class Standing : std::uint8_t {
  trusted,
  unproven,  // it may run once it has passed a check
  suspect,   // it failed on another problem: the same, but only if nothing else is left
  barred,
};

struct Judgement {
  Standing standing = Standing::trusted;
  std::string failure{};        // of a config that is suspect or barred, as the end of a sentence about it
  bool is_of_template = false;  // whether that goes for all the template's configs
};

/// What verification has found on one device: in the tuner, whose databases say so, and in dispatch's own checks, which
/// the cache keeps. Threads may share it.
class TrackRecord {
 public:
  TrackRecord(const TemplateLibrary& library, const DeviceInfo& device, const TuningData& data);

  Judgement judge(const SearchSpace& space, const Config& config) const;

  const ProofBook& proofs() const { return proofs_; }

  /// Whether the tuner has run it on this device, as it is now.
  bool has_been_tuned(const Template& kernel) const { return tuned_.contains(&kernel); }

  /// Keeps the outcome of a check for later processes.
  void remember(const Problem& problem, const Config& config, const Trial& trial) const;

 private:
  void add_failure(const Config& config, const Verification& failure);
  void doubt(const Template& kernel);
  std::optional<Judgement> judge_template(const Template& kernel, const Call& call) const;
  bool needs_check(const SearchSpace& space, const Config& config) const;
  std::string cache_key(const std::string& problem, const Config& config) const;

  DeviceIdentity device_;
  ProofBook proofs_;
  std::map<std::string, std::vector<Verification>> failures_;  // by config
  std::set<std::pair<std::string, std::string>> passes_;       // configs and their problems
  std::set<const Template*> tuned_;
  std::set<std::string> doubted_shaders_;
  DiskCache checks_{"checks"};
};

/// What a failed trial says of its config, as the end of a sentence.
std::string describe_failure(Outcome outcome, const std::string& problem, const std::string& message);

}  // namespace vktune
