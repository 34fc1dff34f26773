#pragma once

#include <string>

#include "tests/helpers/scratch.hpp"

namespace vktune::test {

/// What the template gemm/toy does for a value of its parameter MODE. Other values give the right result.
enum ToyMode : std::uint8_t {
  kHoards = 9,  // right, but with a workspace whose toll is about 2
  kFastAndWrong = 10,
  kOneElementOff = 11,
  kWritesPastTheEnd = 12,
  kChangesAnInput = 13,
  kReadsPastTheEnd = 14,
  kCrashes = 15,
  kHangs = 16,
  kDoesNotCompile = 17,
  kLosesTheDevice = 18,  // these two need the fault injector
  kCrashesWhenTimed = 19,
};

/// Writes gemm/toy: a naive f32 GEMM that compiles in a moment, and is the default for dense, untransposed problems.
/// Modes that misbehave are for CPU drivers only.
inline void write_toy_template(const Scratch& folder, const std::string& modes, const std::string& revision = "") {
  const std::string parameters = R"("parameters": {"MODE": {"default": 0, "values": [)" + modes + "]}},";
  folder.write("templates/gemm/toy.json", "{" + parameters + R"json(
    "family": "gemm",
    "requires": ["DTYPE == F32 && !TRANS_A && !TRANS_B && batch == 1"],
    "constraints": ["MODE != 2 || ALIGN_A == 16", "MODE < 12 || MODE == 17 || is_cpu"],
    "presets": [{"rank": 1000}],
    "workspace": {"hoard": "MODE == 9 ? 352 * 1048576 : 0"},
    "passes": [{"shader": "gemm/toy.comp", "groups": "MODE == 16 ? 60000 : MODE == 18 || MODE == 19 ? 100 + MODE : ceil_div(m * n, 64)",
                "reads": {"a": "a", "b": "b"}, "writes": {"c": "c"}}]})json");
  folder.write("templates/gemm/toy.comp", R"(#include "common/prelude.glsl"
#include "common/chunk.glsl"
layout(local_size_x = 64) in;
layout(push_constant) uniform Arguments { Address a, b, c; uint m, n, k; } args;
void main() {
  const uint i = gl_GlobalInvocationID.x % (args.m * args.n);
  float sum = 0;
  for (uint repeat = 0; repeat < (MODE == 16 ? 50000 : 1); ++repeat) {
    for (uint j = 0; j < (MODE == 10 ? 1 : args.k); ++j) {
      sum += load_element(args.a, i / args.n * args.k + j, F32) * load_element(args.b, j * args.n + i % args.n, F32);
    }
  }
  if (MODE == 11 && i == args.m * args.n - 2) sum += 1e-3;
  if (MODE == 12) store_bits(args.c, args.m * args.n, 0, F32);
  if (MODE == 13) store_bits(args.a, 0, load_bits(args.b, 0, F32), F32);
  if (MODE == 14) sum += 1e-30 * load_element(args.a, args.m * args.k, F32);
  if (MODE == 15) store_bits(Address(0), 1, 0, F32);
#if MODE == 17
  this is not GLSL;
#endif
  store_bits(args.c, i, floatBitsToUint(sum), F32);
}
#define REVISION )" + revision + "\n");
}

}  // namespace vktune::test
