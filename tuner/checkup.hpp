#pragma once

// What `vktune check` runs. All of it runs in workers, so a crash or a hang costs only one finding.

#include <functional>
#include <span>
#include <vector>

#include "runtime/verification/proof_book.hpp"

namespace vktune {

struct Finding {
  std::size_t index = 0;  // in ProofBook::all
  Proof proof;
  Verdict verdict{};
  bool is_cut_short = false;  // by a hang or an error, whose cause may pass
};

/// Gives each its verdict, on several workers at once. `on_done` is called by one thread at a time.
void run_proofs(int device, std::span<Finding> findings, const std::function<void(const Finding&)>& on_done);

}  // namespace vktune
