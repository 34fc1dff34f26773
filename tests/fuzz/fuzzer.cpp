// libFuzzer's entry points. tools/fuzz builds and runs them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>

#include "support/platform.hpp"
#include "tests/fuzz/readers.hpp"
#include "vktune/error.hpp"

namespace {

/// Sizes go wrong beside a power of two, and changing single digits seldom gets there.
void replace_a_number(std::string& text, std::minstd_rand& dice) {
  constexpr std::string_view kDigits = "0123456789";
  constexpr std::array kOddities = {"0", "-1", "0.5", "1e308", "1e-308", "-9223372036854775808"};
  const std::size_t inside = text.find_first_of(kDigits, dice() % (text.size() + 1));
  if (inside == std::string::npos) return;
  const std::size_t start = text.find_last_not_of(kDigits, inside) + 1;
  const std::uint64_t power = std::uint64_t{1} << (dice() % (dice() % 2 == 0 ? 33 : 64));
  text.replace(start, text.find_first_not_of(kDigits, start) - start,
               dice() % 10 == 0 ? kOddities.at(dice() % kOddities.size()) : std::to_string(power + (dice() % 3) - 1));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  std::minstd_rand dice(seed);
  if (dice() % 2 == 0) return LLVMFuzzerMutate(data, size, most);
  std::string text(data, data + size);
  for (auto left = 1 + (dice() % 3); left > 0; --left) replace_a_number(text, dice);
  if (text.size() > most) return size;
  std::ranges::copy(text, data);
  return text.size();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::string kReader = vktune::environment("VKTUNE_FUZZED_READER").value_or("");
  try {
    vktune::test::feed(kReader, {reinterpret_cast<const char*>(data), size});
  } catch (const vktune::InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
