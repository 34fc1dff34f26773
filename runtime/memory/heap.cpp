#include "runtime/memory/heap.hpp"

#include <algorithm>
#include <bit>

#include "generator/plan.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

// Small blocks are mapped, and many GPUs show the host only 256 MiB of their memory.
constexpr std::uint64_t kMostSmallBytes = 128 * kKiB;
constexpr std::uint64_t kMostMediumBytes = kMiB;

std::size_t index_of(Heap::Tier tier) {
  return static_cast<std::size_t>(tier);
}

}  // namespace

Heap::Tier Heap::tier_of(std::uint64_t bytes) {
  if (bytes <= kMostSmallBytes) return Tier::small;
  return bytes <= kMostMediumBytes ? Tier::medium : Tier::large;
}

std::uint64_t Heap::block_size(std::uint64_t bytes) {
  return round_up(bytes, kBufferAlignment);
}

std::optional<std::uint64_t> Heap::acquire(std::uint64_t bytes, Reserve& reserve) {
  return bytes <= total_bytes_ ? take(bytes, reserve, tier_of(bytes)) : std::nullopt;  // so that rounding cannot wrap
}

std::optional<std::uint64_t> Heap::acquire_in_any_tier(std::uint64_t bytes) {
  for (const Tier tier : {tier_of(bytes), Tier::small, Tier::medium, Tier::large}) {
    if (const auto address = take(bytes, free_, tier)) return address;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> Heap::take(std::uint64_t bytes, Reserve& reserve, Tier tier) {
  const std::optional<Stretch> stretch = reserve[index_of(tier)].take(block_size(bytes));
  if (!stretch) return std::nullopt;
  if (&reserve == &free_) used_bytes_ += stretch->bytes;
  return stretch->address;
}

void Heap::release(std::uint64_t address, std::uint64_t bytes, Reserve& reserve) {
  const Segment& segment = *segment_at(address);
  reserve[index_of(segment.tier)].add({.rank = segment.stretch.rank, .address = address, .bytes = block_size(bytes)});
  if (&reserve == &free_) used_bytes_ -= block_size(bytes);
}

void Heap::take_back(Reserve& reserve) {
  for (std::size_t tier = 0; tier < reserve.size(); ++tier) used_bytes_ -= reserve[tier].move_to(free_[tier]);
}

const Heap::Segment* Heap::segment_at(std::uint64_t address) const {
  const auto next = std::ranges::upper_bound(segments_, address, {}, &Segment::address);
  return next != segments_.begin() && address < std::prev(next)->stretch.end() ? &*std::prev(next) : nullptr;
}

bool Heap::is_free(std::uint64_t address) const {
  const Segment* const segment = segment_at(address);
  return segment != nullptr &&
         free_[index_of(segment->tier)].contains({.rank = segment->stretch.rank, .address = address, .bytes = 1});
}

Heap::Growth Heap::growth_for(std::uint64_t bytes, bool is_wait_long) const {
  const Tier tier = tier_of(bytes);
  const std::uint64_t block = block_size(bytes);
  // Segments grow with their tier, so they stay few and the last one wastes little. Like blocks fill one exactly.
  const std::uint64_t share =
      std::clamp(tier_bytes_[index_of(tier)] / (tier == Tier::large ? 16 : 8), 256 * kKiB, 256 * kMiB);
  std::uint64_t size = std::max(share / block * block, block);

  const std::uint64_t idle = idle_bytes(tier);
  const bool replaces =
      idle > (is_wait_long ? std::max(total_bytes_ / 2, 128 * kMiB) : std::max(total_bytes_ / 16, 32 * kMiB));
  // What lay in the idle segments will come again, and a tensor that has just outgrown them will grow on.
  if (replaces) size = std::max(size, std::min(idle + (idle / 8), kGiB));
  return {.segment_bytes = round_up(size, std::clamp(std::bit_floor(size) / 8, 64 * kKiB, 2 * kMiB)),
          .replaces_idle_segments = replaces};
}

void Heap::add_segment(Tier tier, std::uint64_t address, std::uint64_t bytes) {
  const Stretch stretch{.rank = segments_made_++, .address = address, .bytes = bytes};
  segments_.insert(std::ranges::upper_bound(segments_, address, {}, &Segment::address),
                   {.stretch = stretch, .tier = tier});
  free_[index_of(tier)].add(stretch);
  tier_bytes_[index_of(tier)] += bytes;
  total_bytes_ += bytes;
}

bool Heap::is_idle(const Segment& segment, std::optional<Tier> tier) const {
  return tier.value_or(segment.tier) == segment.tier && free_[index_of(segment.tier)].contains(segment.stretch);
}

std::uint64_t Heap::idle_bytes(std::optional<Tier> tier) const {
  std::uint64_t bytes = 0;
  for (const Segment& segment : segments_) bytes += is_idle(segment, tier) ? segment.stretch.bytes : 0;
  return bytes;
}

std::vector<std::uint64_t> Heap::remove_idle_segments(std::optional<Tier> tier) {
  std::vector<std::uint64_t> addresses;
  for (const Segment& segment : segments_) {
    if (!is_idle(segment, tier)) continue;
    free_[index_of(segment.tier)].remove(segment.stretch);
    tier_bytes_[index_of(segment.tier)] -= segment.stretch.bytes;
    total_bytes_ -= segment.stretch.bytes;
    addresses.push_back(segment.address());
  }
  std::erase_if(segments_, [&](const Segment& each) { return std::ranges::binary_search(addresses, each.address()); });
  return addresses;
}

}  // namespace vktune
