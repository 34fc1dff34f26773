#include "generator/cost/fit.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "generator/cost/portfolio.hpp"
#include "generator/cost/shapes.hpp"
#include "generator/cost/training.hpp"
#include "generator/workload.hpp"

namespace vktune {
namespace {

/// Turns lessons into examples, and makes a network for each template that they have.
class Classroom {
 public:
  Classroom(const TemplateLibrary& library, const DeviceInfo& device, const Predictor* prior)
      : library_(&library), device_(&device) {
    for (const Network& network : prior == nullptr ? std::vector<Network>() : prior->model().networks) {
      const auto kernel = library.all().find(network.kernel);
      if (kernel == library.all().end()) continue;
      OutlineRecipe recipe(kernel->second);
      if (!std::ranges::equal(recipe.input_names(), network.inputs, {}, {}, &Network::Input::name)) continue;
      recipes_.push_back(std::move(recipe));
      networks_.push_back(network);
    }
  }

  /// Drops the timings that it cannot use.
  void add(Lesson& lesson) {
    const SearchSpace space(*library_, *device_, lesson.problem->dense_call());
    std::map<std::size_t, Outliner> outliners;
    Examples examples;
    std::erase_if(lesson.timings, [&](const TimedConfig& timing) {
      Example example{.network = network_of(*timing.config.kernel),
                      .log_ns = static_cast<float>(std::log(timing.time_ns))};
      Outliner& outliner = outliners.try_emplace(example.network, recipes_[example.network], space).first->second;
      if (!outliner.draw(timing.config, Admit::legal, example.outline)) return true;
      examples.push_back(std::move(example));
      return false;
    });
    if (!examples.empty()) problems_.push_back(std::move(examples));
  }

  /// For each network.
  std::vector<std::size_t> count_examples() const {
    std::vector<std::size_t> counts(networks_.size());
    for (const Examples& examples : problems_) {
      for (const Example& example : examples) ++counts[example.network];
    }
    return counts;
  }

  /// A network is of today's template once most of its examples are measurements of that.
  void renew_hashes(const std::vector<std::size_t>& measured) {
    const std::vector<std::size_t> all = count_examples();
    for (std::size_t i = 0; i < measured.size(); ++i) {
      if (2 * measured[i] > all[i]) networks_[i].template_hash = library_->find(networks_[i].kernel).hash;
    }
  }

  std::vector<Network> finish(const FitOptions& options) {
    std::vector<std::vector<const Example*>> own(networks_.size());
    for (const Examples& examples : problems_) {
      for (const Example& example : examples) own[example.network].push_back(&example);
    }
    for (std::size_t i = 0; i < networks_.size(); ++i) {
      if (own[i].empty()) continue;
      const bool is_new = networks_[i].members.empty();
      measure_inputs(networks_[i].inputs, own[i], is_new);
      const Terms prices = first_prices(own[i], options);
      while (networks_[i].members.size() < options.members)
        networks_[i].add_member(prices, (i * kMostMembers) + networks_[i].members.size());
    }
    for (Examples& examples : problems_) {
      for (Example& example : examples) networks_[example.network].standardize(example.outline.inputs);
    }
    for (std::size_t member = 0; member < options.members; ++member)
      train(networks_, member, problems_, options.effort / options.members, options.prior != nullptr);
    std::erase_if(networks_, [](const Network& each) { return each.members.empty(); });
    for (Network& network : networks_) network.members.resize(std::min(network.members.size(), options.members));
    return std::move(networks_);
  }

 private:
  std::size_t network_of(const Template& kernel) {
    const auto index =
        static_cast<std::size_t>(std::ranges::find(networks_, kernel.name, &Network::kernel) - networks_.begin());
    if (index < networks_.size()) return index;
    networks_.push_back({.kernel = kernel.name, .template_hash = kernel.hash, .inputs = {}, .members = {}});
    for (const std::string& name : recipes_.emplace_back(kernel).input_names())
      networks_.back().inputs.push_back({.name = name});
    return index;
  }

  /// A trained network keeps the scales that its weights are for.
  static void measure_inputs(std::vector<Network::Input>& inputs, std::span<const Example* const> examples,
                             bool is_new) {
    constexpr double kLeastSpread = 0.3;  // or a flag that is seldom set would be huge when it is
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      Network::Input& input = inputs[i];
      if (is_new) input.least = input.most = examples.front()->outline.inputs[i];
      double mean = 0;
      double square = 0;
      for (const Example* example : examples) {
        const float value = example->outline.inputs[i];
        input.least = std::min(input.least, value);
        input.most = std::max(input.most, value);
        mean += value / static_cast<double>(examples.size());
        square += value * (value / static_cast<double>(examples.size()));
      }
      if (!is_new) continue;
      input.mean = static_cast<float>(mean);
      input.spread = static_cast<float>(std::sqrt(std::max(square - (mean * mean), kLeastSpread * kLeastSpread)));
    }
  }

  /// No term can take more than the whole time, so the quickest examples bound each price. The ceilings know two.
  Terms first_prices(std::span<const Example* const> examples, const FitOptions& options) const {
    const std::array<double, kTermCount> known = {options.launch_ns, 0,
                                                  options.byte_ns * static_cast<double>(device_->cores)};
    const Terms shares = {0.25F, 0.75F, 0.25F};
    Terms prices{};
    for (std::size_t term = 0; term < kTermCount; ++term) {
      std::vector<float> bounds;
      for (const Example* example : examples) bounds.push_back(example->log_ns - example->outline.amounts[term]);
      std::ranges::sort(bounds);
      const float bound = bounds[bounds.size() / 10];
      prices[term] =
          known[term] > 0 ? std::min(bound, static_cast<float>(std::log(known[term]))) : bound + std::log(shares[term]);
    }
    return prices;
  }

  const TemplateLibrary* library_;
  const DeviceInfo* device_;
  std::deque<OutlineRecipe> recipes_;
  std::vector<Network> networks_;
  std::vector<Examples> problems_;
};

/// What a model predicts for problems all over its range. Training on that too keeps it from forgetting them.
std::vector<Lesson> rehearsal(const TemplateLibrary& library, const DeviceInfo& device, const Predictor& prior,
                              const Subject& subject) {
  constexpr std::int64_t kMeasurementsForProblem = 16;
  constexpr std::int64_t kMostDrawn = 600;
  std::vector<ProblemPtr> problems;
  for (const Holding& holding : prior.model().portfolio)
    problems.push_back(parse_stored_problem(holding.home, library.own_families()));
  Shapes shapes(subject, device, 0);
  for (std::int64_t i = 0; i < std::min(prior.model().measurements / kMeasurementsForProblem, kMostDrawn); ++i)
    problems.push_back(shapes.any());
  std::vector<Lesson> lessons;
  for (const ProblemPtr& problem : problems) {
    if (!problem) continue;
    Lesson& lesson = lessons.emplace_back(problem);
    for (const Prediction& each : prior.rank(SearchSpace(library, device, problem->dense_call())))
      lesson.timings.push_back({.config = each.config, .time_ns = each.time_ns});
  }
  return lessons;
}

}  // namespace

CostModel fit_cost_model(const TemplateLibrary& library, const DeviceInfo& device, std::vector<Lesson> lessons,
                         const FitOptions& options) {
  std::erase_if(lessons, [](const Lesson& each) { return &each.problem->unfused() != each.problem.get(); });
  Classroom classroom(library, device, options.prior);
  for (Lesson& lesson : lessons) classroom.add(lesson);
  std::erase_if(lessons, [](const Lesson& each) { return each.timings.empty(); });
  CostModel model = options.prior == nullptr ? CostModel() : options.prior->model();
  if (lessons.empty()) return model;
  if (options.prior != nullptr) {
    const std::vector<std::size_t> measured = classroom.count_examples();
    for (Lesson& lesson : rehearsal(library, device, *options.prior, Subject::of(*lessons.front().problem)))
      classroom.add(lesson);
    classroom.renew_hashes(measured);
  }
  for (const Lesson& lesson : lessons) model.measurements += std::ssize(lesson.timings);
  model.flops_per_byte = device.traits.flops_per_byte;
  model.networks = classroom.finish(options);
  extend_portfolio(model.portfolio, lessons, library, device);
  return model;
}

}  // namespace vktune
