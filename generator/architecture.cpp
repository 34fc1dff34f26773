#include "generator/architecture.hpp"

#include <array>

namespace vktune {
namespace {

struct IdRange {
  std::int64_t vendor;
  std::int64_t first;
  std::int64_t last;
  std::string_view architecture;
};

constexpr std::int64_t kAmd = 0x1002;
constexpr std::int64_t kArm = 0x13b5;
constexpr std::int64_t kIntel = 0x8086;
constexpr std::int64_t kQualcomm = 0x5143;

// The first range that holds an id counts.
// clang-format off
constexpr std::array kRanges = std::to_array<IdRange>({
    {kNvidia, 0x1300, 0x14ff, "Maxwell"}, {kNvidia, 0x1600, 0x17ff, "Maxwell"},
    {kNvidia, 0x1d80, 0x1dff, "Volta"}, {kNvidia, 0x1500, 0x1d7f, "Pascal"},
    {kNvidia, 0x2080, 0x20ff, "Ampere"}, {kNvidia, 0x1e00, 0x21ff, "Turing"},
    {kNvidia, 0x2300, 0x23ff, "Hopper"}, {kNvidia, 0x2200, 0x25ff, "Ampere"},
    {kNvidia, 0x2600, 0x28ff, "Ada"}, {kNvidia, 0x2900, 0x31ff, "Blackwell"},
    {kAmd, 0x67c0, 0x67ff, "GCN 4"}, {kAmd, 0x6980, 0x699f, "GCN 4"},
    {kAmd, 0x66a0, 0x66af, "GCN 5"}, {kAmd, 0x6860, 0x687f, "GCN 5"}, {kAmd, 0x69a0, 0x69af, "GCN 5"},
    {kAmd, 0x7310, 0x736f, "RDNA 1"}, {kAmd, 0x73a0, 0x743f, "RDNA 2"},
    {kAmd, 0x7440, 0x749f, "RDNA 3"}, {kAmd, 0x7550, 0x759f, "RDNA 4"},
    {kIntel, 0x1900, 0x19ff, "Gen 9"}, {kIntel, 0x3e00, 0x3eff, "Gen 9"}, {kIntel, 0x5900, 0x59ff, "Gen 9"},
    {kIntel, 0x9b00, 0x9bff, "Gen 9"},
    {kIntel, 0x4600, 0x4cff, "Xe-LP"}, {kIntel, 0x9a00, 0x9aff, "Xe-LP"}, {kIntel, 0xa700, 0xa7ff, "Xe-LP"},
    {kIntel, 0x4f00, 0x4fff, "Xe-HPG"}, {kIntel, 0x5600, 0x56ff, "Xe-HPG"},
    {kIntel, 0x6400, 0x64ff, "Xe2"}, {kIntel, 0xe200, 0xe2ff, "Xe2"},
    {kArm, 0x60000000, 0x7fffffff, "Bifrost"}, {kArm, 0x90000000, 0xbfffffff, "Valhall"},
    {kQualcomm, 0x06000000, 0x06ffffff, "Adreno 600"},
    {kQualcomm, 0x07000000, 0x07ffffff, "Adreno 700"}, {kQualcomm, 0x43000000, 0x43ffffff, "Adreno 700"},
});
// clang-format on

}  // namespace

std::string_view architecture_of(const DeviceIdentity& device) {
  for (const auto& [vendor, first, last, architecture] : kRanges) {
    if (vendor == device.vendor_id && first <= device.device_id && device.device_id <= last) return architecture;
  }
  return {};
}

Kinship kinship(const DeviceIdentity& one, const DeviceIdentity& other) {
  if (one.vendor_id != other.vendor_id) return Kinship::none;
  if (one.same_model(other)) return Kinship::model;
  const std::string_view architecture = architecture_of(one);
  return !architecture.empty() && architecture == architecture_of(other) ? Kinship::architecture : Kinship::vendor;
}

}  // namespace vktune
