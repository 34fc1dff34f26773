#include "runtime/verification/proof_book.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "generator/fusion/formula_call.hpp"
#include "generator/workload.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

std::string key_of(const Proof& proof) {
  return fmt::format("verdict on {} {} {}", proof.subject, proof.variant, proof.hash);
}

/// The family whose templates include the maths library.
const std::string& formula_family() {
  static const auto* const kName = new std::string([] {  // never freed: other threads may still dispatch during exit
    const View view = View::dense(DType::f32, {1});
    return std::string(formula_call(Formula("copy"), {.inputs = {view}, .outputs = {view}}).problem->family());
  }());
  return *kName;
}

}  // namespace

ProofBook::ProofBook(const TemplateLibrary& library, const DeviceInfo& device, const TuningData& data)
    : library_(&library), device_(&device), is_shipped_(data.is_driver_shipped && library.overlaid().empty()) {
  std::set<std::pair<std::string_view, std::string_view>> tuned;
  for (const Winner& winner : data.winners) {
    if (winner.device.key() == device.identity.key())
      tuned.emplace(std::string_view(winner.config).substr(0, winner.config.find(':')), winner.template_hash);
  }
  for (const auto& [name, kernel] : library.all()) {
    if (tuned.contains({name, kernel.hash})) verified_.insert(&kernel);
  }
}

const std::vector<Proof>& ProofBook::samples_of(const Template& kernel, DType dtype) const {
  const std::scoped_lock held(mutex_);
  if (const auto known = samples_.find({&kernel, dtype}); known != samples_.end()) return known->second;
  std::vector<Proof> proofs;
  const Workload samples = with_context(kernel.name, [&] { return workload_from_specs(kernel.samples, {dtype}); });
  for (const WorkloadEntry& entry : samples.entries) {
    if (entry.problem->family() != kernel.family)
      fail<InputError>("{}: the sample {} is not of its family", kernel.name, entry.problem->key());
    // It may need a feature that calls like it do not, such as 64-bit integers for its indices.
    if (SearchSpace(*library_, *device_, entry.problem->dense_call()).templates().empty()) continue;
    proofs.push_back({.subject = kernel.name,
                      .variant = entry.problem->key(),
                      .hash = kernel.hash,
                      .kernel = &kernel,
                      .sample = entry.problem,
                      .is_excused = verified_.contains(&kernel)});
  }
  return samples_[{&kernel, dtype}] = std::move(proofs);
}

Proof ProofBook::proof_of(const SelfTest& test) const {
  const auto kernel = library_->all().find(test.subject);
  return {.subject = std::string(test.subject),
          .hash = kernel == library_->all().end() ? "" : kernel->second.hash,
          .test = &test,
          .is_excused = is_shipped_};
}

Proof ProofBook::proof_of(const Primitive& function, DType dtype) const {
  Proof proof{.subject = std::string(function.name),
              .variant = std::string(to_string(dtype)),
              .function = &function,
              .dtype = dtype,
              .is_excused = is_shipped_};
  for (const Template* kernel : library_->candidates(formula_family())) proof.hash += kernel->hash;
  return proof;
}

std::optional<Proof> ProofBook::proof_of(const Template& kernel, const Call& call) const {
  if (!call.problem) {
    const auto test = std::ranges::find(self_tests(), kernel.name, &SelfTest::subject);
    return test == self_tests().end() ? std::nullopt : std::optional(proof_of(*test));
  }
  if (kernel.samples.empty()) return std::nullopt;
  const Problem& problem = call.problem->unfused();
  const DType dtype = computes_in_f32(problem.dtype()) ? problem.dtype() : DType::f32;
  const std::vector<Proof>& samples = samples_of(kernel, dtype);
  if (samples.empty()) return std::nullopt;
  return std::ranges::min(samples, {}, [&](const Proof& each) {
    return problem.distance(*each.sample).value_or(std::numeric_limits<double>::max());
  });
}

std::vector<Proof> ProofBook::proofs_of(const Template& kernel, const Call& call) const {
  std::vector<Proof> proofs;
  const auto real = std::ranges::find(call.variables, "REAL", &Variables::value_type::first);
  const DType dtype = real == call.variables.end() ? DType::f32 : static_cast<DType>(real->second);
  for (const Primitive* function : call.functions) {
    if (is_floating(dtype)) proofs.push_back(proof_of(*function, dtype));
  }
  if (std::optional<Proof> own = proof_of(kernel, call)) proofs.push_back(std::move(*own));
  return proofs;
}

std::vector<Proof> ProofBook::all() const {
  std::vector<Proof> proofs;
  for (const SelfTest& test : self_tests()) proofs.push_back(proof_of(test));
  for (const auto& [name, kernel] : library_->all()) {
    std::set<std::string> listed;
    for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
      if (kernel.samples.empty()) break;
      // bf16 shares nearly all its code with f16.
      for (const Proof& proof :
           samples_of(kernel, dtype) | std::views::take(dtype == DType::bf16 ? 1 : kernel.samples.size())) {
        const SearchSpace space(*library_, *device_, proof.sample->dense_call());
        if (std::ranges::count(space.templates(), &kernel) > 0 && listed.insert(proof.variant).second)
          proofs.push_back(proof);
      }
    }
  }
  for (const Primitive& function : primitives()) {
    if (!function.is_approximate()) continue;
    proofs.push_back(proof_of(function, DType::f32));
    if (!function.is_special && device_->features.float64) proofs.push_back(proof_of(function, DType::f64));
  }
  return proofs;
}

std::optional<Verdict> ProofBook::find(const Proof& proof) const {
  const std::string key = key_of(proof);
  const std::scoped_lock held(mutex_);
  if (const auto known = verdicts_.find(key); known != verdicts_.end()) return known->second;
  const std::optional<std::string> stored = cache_.load(device_->fingerprint() + key);
  if (!stored) return verdicts_[key];
  const std::size_t line = stored->find('\n');
  return verdicts_[key] = {.kind = static_cast<Verdict::Kind>(stored->at(0) - '0'),
                           .message = stored->substr(line + 1),
                           .config = stored->substr(1, line - 1)};
}

void ProofBook::remember(const Proof& proof, const Verdict& verdict) const {
  const std::string key = key_of(proof);
  cache_.store(device_->fingerprint() + key,
               fmt::format("{}{}\n{}", static_cast<int>(verdict.kind), verdict.config, verdict.message));
  const std::scoped_lock held(mutex_);
  verdicts_[key] = verdict;
}

}  // namespace vktune
