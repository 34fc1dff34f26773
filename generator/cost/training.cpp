#include "generator/cost/training.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace vktune {
namespace {

constexpr std::size_t kBatch = 96;
constexpr std::size_t kMostOfOneProblem = 32;
constexpr std::size_t kMostEpochs = 200;
constexpr float kRate = 0.015F;
constexpr float kWarmRate = 0.002F;
constexpr float kShrinking = 0.15F;

// Errors are in logarithms. Past this, one counts for no more, as the time may be a stall.
constexpr float kLargeError = 0.1F;

// An error that all of a problem's configs share changes no pick, and may be the GPU's clock.
constexpr float kSharedErrorWeight = 0.25F;

constexpr float kLeastWeight = 0.1F;
constexpr float kPower = 2.0F;

class Trainer {
 public:
  Trainer(std::span<Network> networks, std::size_t member)
      : networks_(networks), member_(member), traces_(kMostOfOneProblem) {
    for (const Network& network : networks) optimizers_.emplace_back(network.shape(), kShrinking);
  }

  /// Returns the number of examples that it took.
  std::size_t study(const Examples& all, std::mt19937_64& random) {
    taken_.clear();
    for (const Example& each : all) taken_.push_back(&each);
    if (taken_.size() > kMostOfOneProblem) std::ranges::shuffle(taken_, random);
    taken_.resize(std::min(taken_.size(), kMostOfOneProblem));
    predicted_.clear();
    for (const Example* each : taken_)
      predicted_.push_back(networks_[each->network].predict(member_, each->outline, traces_[predicted_.size()]));

    // A config matters if it is fast, or is thought to be.
    const float best = std::ranges::min(taken_, {}, &Example::log_ns)->log_ns;
    const float best_predicted = std::ranges::min(predicted_);
    weights_.clear();
    float total = 0;
    float shared = 0;
    for (std::size_t i = 0; i < taken_.size(); ++i) {
      const float lag = std::min(taken_[i]->log_ns - best, predicted_[i] - best_predicted);
      total += weights_.emplace_back(std::max(std::exp(-kPower * lag), kLeastWeight));
      shared += weights_[i] * (predicted_[i] - taken_[i]->log_ns);
    }
    shared /= total;
    const auto own_slope = [&](std::size_t i) {
      return std::clamp(predicted_[i] - taken_[i]->log_ns - shared, -kLargeError, kLargeError);
    };
    float common = kSharedErrorWeight * std::clamp(shared, -2 * kLargeError, 2 * kLargeError);
    for (std::size_t i = 0; i < taken_.size(); ++i) common -= weights_[i] * own_slope(i) / total;
    for (std::size_t i = 0; i < taken_.size(); ++i) {
      const std::size_t network = taken_[i]->network;
      networks_[network].add_gradient(member_, taken_[i]->outline, traces_[i], weights_[i] * (own_slope(i) + common),
                                      optimizers_[network].gradient());
    }
    return taken_.size();
  }

  void step(float rate, float progress) {
    for (std::size_t i = 0; i < optimizers_.size(); ++i) {
      std::vector<std::vector<float>>& members = networks_[i].members;
      if (member_ < members.size()) optimizers_[i].step(members[member_], rate, progress);
    }
  }

 private:
  std::span<Network> networks_;
  std::size_t member_;
  std::vector<Optimizer> optimizers_;
  std::vector<Network::Trace> traces_;
  std::vector<const Example*> taken_;
  std::vector<float> predicted_;
  std::vector<float> weights_;
};

}  // namespace

void train(std::span<Network> networks, std::size_t member, std::span<const Examples> problems,
           std::size_t most_predictions, bool is_warm) {
  // A problem with many examples gets more turns, but not in proportion.
  std::vector<const Examples*> turns;
  std::size_t epoch = 0;
  for (const Examples& each : problems) {
    const auto count = static_cast<std::size_t>(
        std::ceil(std::sqrt(static_cast<double>(each.size()) / static_cast<double>(kMostOfOneProblem))));
    turns.insert(turns.end(), count, &each);
    epoch += count * std::min(each.size(), kMostOfOneProblem);
  }
  const std::size_t predictions = std::min(most_predictions, kMostEpochs * epoch);
  Trainer trainer(networks, member);
  std::mt19937_64 random(member);
  for (std::size_t done = 0, turn = 0; done < predictions;) {
    for (const std::size_t end = done + std::min(kBatch, epoch); done < end; ++turn) {
      if (turn % turns.size() == 0) std::ranges::shuffle(turns, random);
      done += trainer.study(*turns[turn % turns.size()], random);
    }
    trainer.step(is_warm ? kWarmRate : kRate, static_cast<float>(done) / static_cast<float>(predictions));
  }
}

}  // namespace vktune
