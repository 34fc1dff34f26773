#include "runtime/faults/bad_data.hpp"

#include <algorithm>

namespace vktune {
namespace {

// One is enough to make a read throw. This bounds the work in a loop that faults at every step.
constexpr std::size_t kMostCauses = 8;

bool intersect(const Access& one, const Access& other) {
  return std::max(one.begin, other.begin) < std::min(one.end, other.end);
}

}  // namespace

std::vector<BadData::Cause> BadData::causes_of(std::span<const Access> command) const {
  std::vector<Cause> causes;
  for (const Mark& mark : marks_) {
    const auto reads_it = [&](const Access& access) { return !access.is_write && intersect(access, mark.range); };
    if (std::ranges::any_of(command, reads_it)) causes.push_back(mark.cause);
  }
  std::ranges::stable_partition(causes, &Cause::is_lasting);
  return causes;
}

void BadData::follow(std::span<const Access> command, const Cause& own) {
  std::vector<Cause> causes = causes_of(command);
  if (own.fault) causes.push_back(own);
  for (const Access& written : command) {
    if (!written.is_write) continue;
    overwrite(written, causes);
    const bool is_update =
        std::ranges::any_of(command, [&](const Access& read) { return !read.is_write && intersect(read, written); });
    for (const auto& [fault, is_lasting] : causes) add(written, {fault, is_lasting && !is_update});
  }
}

/// A kernel need not write all of its range, so what was bad there stays so until it has been reported.
void BadData::overwrite(const Access& range, std::span<const Cause> causes) {
  const auto is_replaced = [&](const Mark& mark) {
    const auto renews = [&](const Cause& cause) { return cause.is_lasting && cause.fault == mark.cause.fault; };
    return mark.cause.is_lasting && intersect(mark.range, range) && std::ranges::none_of(causes, renews);
  };
  std::erase_if(marks_, [&](const Mark& mark) { return is_replaced(mark) && mark.cause.fault->is_reported; });
  for (Mark& mark : marks_) mark.cause.is_lasting = mark.cause.is_lasting && !is_replaced(mark);
}

void BadData::add(const Access& range, const Cause& cause) {
  std::size_t others = 0;
  for (const auto& [marked, known] : marks_) {
    if (marked.begin > range.begin || marked.end < range.end || (cause.is_lasting && !known.is_lasting)) continue;
    if (known.fault == cause.fault || ++others == kMostCauses) return;
  }
  marks_.push_back({.range = range, .cause = cause});
}

void BadData::release(const Access& block) {
  std::erase_if(marks_, [&](const Mark& mark) { return intersect(mark.range, block); });
}

FaultList BadData::faults_in(const Access& range) const {
  FaultList faults;
  for (const Mark& mark : marks_) {
    if (intersect(mark.range, range)) faults.push_back(mark.cause.fault);
  }
  std::ranges::sort(faults, {}, &Fault::position);
  return faults;
}

bool BadData::holds(const Fault& fault) const {
  return std::ranges::any_of(marks_, [&](const Mark& mark) { return mark.cause.fault.get() == &fault; });
}

void BadData::report(const FaultList& faults) {
  FaultList met = faults;
  for (const Mark& mark : marks_) {
    if (std::ranges::count(faults, mark.cause.fault) == 0) continue;
    for (const auto& other : faults_in(mark.range)) {
      if (std::ranges::count(met, other) == 0) met.push_back(other);
    }
  }
  for (const auto& fault : met) fault->is_reported = true;
  std::erase_if(marks_, [&](const Mark& mark) {
    return !mark.cause.is_lasting && std::ranges::count(met, mark.cause.fault) > 0;
  });
}

}  // namespace vktune
