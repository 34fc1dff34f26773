#include "support/cache_tally.hpp"

#include <mutex>

namespace vktune {
namespace {

struct SharedTally {
  std::mutex mutex;
  CacheTally tally;
};

SharedTally& shared() {
  static auto* const kShared = new SharedTally;  // never freed: threads may compile during exit
  return *kShared;
}

}  // namespace

CacheTally read_cache_tally() {
  const std::scoped_lock held(shared().mutex);
  return shared().tally;
}

void tally_stored_entry(const std::string& cache) {
  const std::scoped_lock held(shared().mutex);
  ++shared().tally.stored[cache];
}

void tally_lost_entry(const std::string& cause) {
  const std::scoped_lock held(shared().mutex);
  if (!shared().tally.failure) shared().tally.failure = cause;
}

}  // namespace vktune
