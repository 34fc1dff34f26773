#include "runtime/verification/proof_queue.hpp"

namespace vktune {

std::shared_future<Verdict> ProofQueue::request(const ProofBook& book, const Proof& proof,
                                                std::function<Verdict()> prove) {
  const std::scoped_lock held(mutex_);
  std::erase_if(running_, [](const auto& each) { return is_done(each.second); });
  const Key key(&book, proof.subject, proof.variant);
  if (const auto known = running_.find(key); known != running_.end()) return known->second;
  auto verdict = provers_.submit([&book, proof, own = std::move(prove)] {
    if (const std::optional<Verdict> meanwhile = book.find(proof)) return *meanwhile;
    Verdict found = own();
    book.remember(proof, found);
    return found;
  });
  return running_[key] = std::move(verdict);
}

}  // namespace vktune
