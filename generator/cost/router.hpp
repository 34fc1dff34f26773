#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "generator/cost/perceptron.hpp"
#include "generator/template_library.hpp"

namespace vktune {

/// Guesses from a call's sizes which configs the networks would find best, so that a selection asks about only a few.
struct Router {
  std::size_t holdings = 0;            // it has weighed the first so many of the portfolio
  std::vector<std::string> configs{};  // each adds less than those before it
  std::vector<InputScale> inputs{};
  std::vector<float> weights{};

  /// It gives each config a score.
  Perceptron shape() const { return {.inputs = inputs.size(), .outputs = configs.size()}; }
};

/// Reads a router's inputs from calls. Each is the logarithm of a variable, or of the power of two that divides it.
class RouterInputs {
 public:
  /// The two that a variable has.
  static std::array<InputScale, 2> of_variable(const std::string& name);

  explicit RouterInputs(std::span<const InputScale> inputs);

  /// A variable that the call lacks counts as 0.
  std::vector<float> read(const Scope& scope) const;

 private:
  struct Source {
    Symbol variable;
    bool is_alignment;
  };

  std::vector<Source> sources_;
};

/// A router, made ready for the templates of today. The library must outlive it.
class Guide {
 public:
  Guide(const TemplateLibrary& library, Router router);

  struct Guess {
    const Config* config;  // it need not be legal
    double rarity;         // from 0 for the config that serves most problems, to 1
  };

  /// Up to so many, the likeliest first.
  std::vector<Guess> guess(const Scope& scope, std::size_t most) const;

 private:
  Router router_;
  RouterInputs inputs_;
  std::vector<std::optional<Config>> configs_;
};

}  // namespace vktune
