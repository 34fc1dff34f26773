#pragma once

#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "runtime/verification/proof_book.hpp"
#include "support/background_queue.hpp"

namespace vktune {

/// Runs proofs side by side, each once however many calls need it, and enters their verdicts in their book.
class ProofQueue {
 public:
  /// `prove` must keep the book alive.
  std::shared_future<Verdict> request(const ProofBook& book, const Proof& proof, std::function<Verdict()> prove);

 private:
  using Key = std::tuple<const ProofBook*, std::string, std::string>;

  std::mutex mutex_;
  std::map<Key, std::shared_future<Verdict>> running_;
  BackgroundQueue provers_{2};
};

}  // namespace vktune
