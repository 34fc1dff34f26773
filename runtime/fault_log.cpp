#include "runtime/fault_log.hpp"

#include <algorithm>
#include <atomic>

#include "support/fail.hpp"

namespace vktune {
namespace {

struct Fault {
  std::uint32_t is_claimed;
  std::uint32_t code;  // written last
  std::int64_t position;
  std::int64_t size;
};

}  // namespace

FaultLog::FaultLog(const Context& context) : memory_(context, sizeof(Fault), MemoryUse::download) {
  *static_cast<Fault*>(memory_.mapped()) = {};
}

std::int64_t FaultLog::code_of(std::string_view label) {
  constexpr std::size_t kMostLabels = 1024;
  const std::scoped_lock held(mutex_);
  const auto index = static_cast<std::size_t>(std::ranges::find(labels_, label) - labels_.begin());
  if (index == kMostLabels) return 1;
  if (index == labels_.size()) labels_.emplace_back(label);
  return static_cast<std::int64_t>(index + 1);
}

void FaultLog::raise() {
  Fault& shared = *static_cast<Fault*>(memory_.mapped());
  const std::scoped_lock held(mutex_);
  if (std::atomic_ref(shared.code).load() == 0) return;
  const Fault fault = shared;
  std::atomic_ref(shared.code).store(0);
  std::atomic_ref(shared.is_claimed).store(0);
  fail<IndexError>("{}: index {} is out of bounds for size {}", labels_.at(fault.code - 1), fault.position, fault.size);
}

}  // namespace vktune
