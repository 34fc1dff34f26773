#include "generator/cost/fit.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "generator/cost/pool.hpp"
#include "generator/cost/portfolio.hpp"
#include "generator/cost/routing.hpp"
#include "generator/cost/shapes.hpp"
#include "generator/cost/training.hpp"
#include "generator/workload.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

// With fewer, the portfolio is small, and its nearest configs serve as well.
constexpr std::int64_t kMeasurementsForRouter = 400;

/// Turns lessons into examples, and makes a network for each template that they have.
class Classroom {
 public:
  Classroom(const TemplateLibrary& library, const DeviceInfo& device, const Predictor* prior)
      : library_(&library), device_(&device) {
    for (const Network& network : prior == nullptr ? std::vector<Network>() : prior->model().networks) {
      const auto kernel = library.all().find(network.kernel);
      if (kernel == library.all().end()) continue;
      if (std::ranges::equal(OutlineRecipe(kernel->second).input_names(), network.inputs, {}, {}, &InputScale::name))
        networks_.push_back(network);
    }
  }

  /// Drops the timings that it cannot use.
  void add(Lesson& lesson) {
    const SearchSpace space(*library_, *device_, lesson.problem->dense_call());
    std::map<const Template*, Outliner> outliners;
    Examples examples;
    std::erase_if(lesson.timings, [&](const TimedConfig& timing) {
      const Template* kernel = timing.config.kernel;
      const OutlineRecipe& recipe = recipes_.try_emplace(kernel, *kernel).first->second;
      Outline outline;
      if (!outliners.try_emplace(kernel, recipe, space).first->second.draw(timing.config, Admit::legal, outline))
        return true;
      examples.push_back({network_of(*kernel), std::move(outline), static_cast<float>(std::log(timing.time_ns))});
      return false;
    });
    if (!examples.empty()) problems_.push_back(std::move(examples));
  }

  bool has_network(const Template& kernel) const {
    return std::ranges::count(networks_, kernel.name, &Network::kernel) > 0;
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

  /// For a new model. The kin's lessons get networks of their own, which serve only the pool.
  void start_in_pool(const FitOptions& options, std::size_t effort) {
    const std::size_t own_networks = first_open_ = networks_.size();
    const std::size_t own_problems = problems_.size();
    for (Lesson lesson : options.kin) add(lesson);
    train_in_pool(networks_, measure(options), problems_, options.members, effort);
    networks_.resize(own_networks);
    problems_.resize(own_problems);
  }

  std::vector<Network> finish(const FitOptions& options, std::size_t effort) {
    const std::vector<Terms> prices = measure(options);
    const std::vector<std::size_t> counts = count_examples();
    for (std::size_t i = 0; i < networks_.size(); ++i) {
      Network& network = networks_[i];
      while (counts[i] > 0 && network.members.size() < options.members)
        network.add_member(network.shape().first_weights((i * kMostMembers) + network.members.size()), prices[i]);
    }
    for (Examples& examples : problems_) {
      for (Example& example : examples) standardize(networks_[example.network].inputs, example.outline.inputs);
    }
    for (std::size_t member = 0; member < options.members; ++member)
      train(networks_, member, problems_, effort / options.members, /*is_warm=*/true);
    for (Network& network : networks_) network.members.resize(std::min(network.members.size(), options.members));
    return std::move(networks_);
  }

 private:
  /// Notes the ranges of each network's inputs, and returns its first prices.
  std::vector<Terms> measure(const FitOptions& options) {
    std::vector<std::vector<const Example*>> own(networks_.size());
    for (const Examples& examples : problems_) {
      for (const Example& example : examples) own[example.network].push_back(&example);
    }
    std::vector<Terms> prices(networks_.size());
    for (std::size_t i = 0; i < networks_.size(); ++i) {
      if (own[i].empty()) continue;
      take_in_ranges(networks_[i], own[i]);
      prices[i] = first_prices(own[i], options);
    }
    return prices;
  }

  std::size_t network_of(const Template& kernel) {
    for (std::size_t i = first_open_; i < networks_.size(); ++i) {
      if (networks_[i].kernel == kernel.name) return i;
    }
    networks_.push_back({.kernel = kernel.name, .template_hash = kernel.hash, .inputs = {}, .members = {}});
    for (const std::string& name : recipes_.at(&kernel).input_names())
      networks_.back().inputs.push_back({.name = name});
    return networks_.size() - 1;
  }

  /// A trained network keeps the scales that its weights are for, and only widens their ranges.
  static void take_in_ranges(Network& network, std::span<const Example* const> examples) {
    std::vector<std::span<const float>> rows;
    for (const Example* example : examples) rows.emplace_back(example->outline.inputs);
    std::vector<InputScale> seen = network.inputs;
    measure_inputs(seen, rows);
    if (network.members.empty()) network.inputs = seen;
    for (std::size_t i = 0; i < seen.size(); ++i) {
      network.inputs[i].least = std::min(network.inputs[i].least, seen[i].least);
      network.inputs[i].most = std::max(network.inputs[i].most, seen[i].most);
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
  std::map<const Template*, OutlineRecipe> recipes_;
  std::vector<Network> networks_;
  std::size_t first_open_ = 0;  // further examples go to the networks from here on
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

/// A short run could only make a worse one, so a router stays until the portfolio has outgrown it.
bool needs_router(const CostModel& model, const FitOptions& options) {
  if (model.measurements < kMeasurementsForRouter) return false;
  return !model.router || !options.is_prior_own || 4 * model.portfolio.size() > 5 * model.router->holdings;
}

/// All of an experienced model is trusted, so a template joins it only with enough measurements of its own.
void drop_scarce_templates(std::vector<Lesson>& lessons, const Classroom& classroom) {
  constexpr std::size_t kLeastTimings = 60;
  std::map<const Template*, std::size_t> counts;
  for (const Lesson& lesson : lessons) {
    for (const TimedConfig& timing : lesson.timings) ++counts[timing.config.kernel];
  }
  for (Lesson& lesson : lessons) {
    std::erase_if(lesson.timings, [&](const TimedConfig& each) {
      return counts[each.config.kernel] < kLeastTimings && !classroom.has_network(*each.config.kernel);
    });
  }
}

/// Measured problems, and as many drawn ones as the effort allows.
std::vector<ProblemPtr> problems_to_route(std::span<const Lesson> lessons, const DeviceInfo& device,
                                          std::size_t effort) {
  constexpr std::size_t kEffortForProblem = 1000;
  const std::size_t count = std::clamp<std::size_t>(effort / kEffortForProblem, 600, 20'000);
  std::vector<ProblemPtr> problems;
  const std::size_t stride = ceil_div(lessons.size(), count / 2);
  for (std::size_t i = 0; i < lessons.size(); i += stride) problems.push_back(lessons[i].problem);
  Shapes shapes(Subject::of(*problems.front()), device, 1);
  for (std::size_t i = problems.size(); i < count; ++i) {
    if (ProblemPtr problem = shapes.any()) problems.push_back(std::move(problem));
  }
  return problems;
}

}  // namespace

CostModel fit_cost_model(const TemplateLibrary& library, const DeviceInfo& device, std::vector<Lesson> lessons,
                         const FitOptions& options) {
  std::erase_if(lessons, [](const Lesson& each) { return &each.problem->unfused() != each.problem.get(); });
  Classroom classroom(library, device, options.prior);
  if (options.prior != nullptr && options.prior->is_experienced()) drop_scarce_templates(lessons, classroom);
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
  extend_portfolio(model.portfolio, lessons, library, device);
  const bool routes = options.routes && needs_router(model, options) &&
                      !Shapes(Subject::of(*lessons.front().problem), device, 0).empty();
  const std::size_t training = routes ? options.effort / 2 : options.effort;
  const std::size_t pooled = options.prior == nullptr ? training * 5 / 6 : 0;
  if (pooled > 0) classroom.start_in_pool(options, pooled);
  model.networks = classroom.finish(options, training - pooled);
  if (routes)
    model.router = fit_router(library, device, Predictor(library, model),
                              problems_to_route(lessons, device, options.effort - training));
  return model;
}

}  // namespace vktune
