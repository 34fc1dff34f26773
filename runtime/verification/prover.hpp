#pragma once

#include <optional>

#include "runtime/verification/proof_book.hpp"

namespace vktune {

/// Runs a proof in this process. A template runs as `pick` if that is legal for the sample.
/// Throws Error if a reference kernel is wrong too, since nothing can then be told.
Verdict prove(Dispatcher& dispatcher, const Proof& proof, const std::optional<Config>& pick = {});

/// For `vktune check`: a template runs as the config that was wrong before, if one was, and as its best presets.
Verdict prove_again(Dispatcher& dispatcher, const Proof& proof, const Verdict& earlier);

/// Against float64 on the host.
Verdict prove_function(TestBench& bench, const Primitive& function, DType dtype);

}  // namespace vktune
