#include "generator/template.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <set>

#include "generator/manifest.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

template <typename Item>
bool lists(const std::vector<Item>& items, Symbol symbol) {
  return std::ranges::any_of(items, [&](const Item& item) { return item.symbol == symbol; });
}

/// A section of all the files. Of items with one name it keeps the first.
template <typename Item>
std::vector<Item> merged(const Manifest& manifest, std::vector<Item> Manifest::* section, std::vector<Item> all = {}) {
  for (const Manifest* file : manifest.files) {
    for (const Item& item : file->*section) {
      if constexpr (requires { item.symbol; }) {
        if (lists(all, item.symbol)) continue;
      }
      all.push_back(item);
    }
  }
  return all;
}

/// Checks each file's `needs` and `gives` against what the template's other files define and use.
class Interfaces {
 public:
  explicit Interfaces(const Manifest& manifest) {
    for (const Manifest* file : manifest.files) {
      for (const Definition& value : file->call) calls_.insert(value.symbol.index());
      for (const Parameter& parameter : file->parameters) definers_[parameter.symbol.index()].push_back(file);
      for (const Definition& value : file->values) define(*file, value.symbol);
      for (const Definition& value : file->preset_values) define(*file, value.symbol);
    }
  }

  /// Adds the file's uses of names that no file defines to `inputs`.
  void check(const Manifest& file, bool is_part, std::vector<NameUse>& inputs) const {
    for (const Symbol symbol : file.needs) {
      const auto known = definers_.find(symbol.index());
      if (known == definers_.end() || !shares(*known->second.front(), symbol))
        fail<InputError>("{} needs {}, which no other file gives", file.path, quote(symbol.name()));
    }
    for (const Symbol symbol : file.gives.value_or(std::vector<Symbol>())) {
      if (!lists(file.values, symbol) && !lists(file.preset_values, symbol))
        fail<InputError>("{} gives {}, which is none of its values", file.path, quote(symbol.name()));
    }
    for (const NameUse& use : file.uses) {
      if (calls_.contains(use.symbol.index()) || std::ranges::count(file.needs, use.symbol) > 0) continue;
      const auto known = definers_.find(use.symbol.index());
      if (known == definers_.end()) {
        if (!use.is_buffer) inputs.push_back(use);
        continue;
      }
      const auto is_visible = [&](const Manifest* other) {
        const bool may_see = std::ranges::count(file.files, other) > 0 || (is_part && !file.gives);
        return other == &file || (may_see && shares(*other, use.symbol));
      };
      if (std::ranges::none_of(known->second, is_visible)) {
        fail<InputError>("{} uses {} of {}, but neither lists it in 'needs' nor includes a part that gives it",
                         file.path, quote(use.symbol.name()), known->second.front()->path);
      }
    }
  }

 private:
  static bool shares(const Manifest& file, Symbol symbol) {
    return !file.gives || std::ranges::count(*file.gives, symbol) > 0 || lists(file.parameters, symbol);
  }

  void define(const Manifest& file, Symbol symbol) {
    std::vector<const Manifest*>& files = definers_[symbol.index()];
    if (!files.empty() && files.front() != &file && !shares(file, symbol))
      fail<InputError>("{} replaces {}, which {} does not give", files.front()->path, quote(symbol.name()), file.path);
    files.push_back(&file);
  }

  std::map<std::size_t, std::vector<const Manifest*>> definers_;
  std::set<std::size_t> calls_;
};

/// The first file's that has one.
template <typename Setting>
Setting inherited(const Manifest& manifest, Setting Manifest::* setting) {
  const auto file =
      std::ranges::find_if(manifest.files, [&](const Manifest* each) { return each->*setting != Setting(); });
  return file == manifest.files.end() ? Setting() : *file->*setting;
}

std::optional<LoadModel> link_load(const Manifest& manifest, const std::vector<Parameter>& parameters) {
  std::vector<Definition> keys = merged(manifest, &Manifest::load);
  if (keys.empty()) return std::nullopt;
  keys.push_back({.symbol = Symbol("fill"), .expression = Expression("1")});
  const auto key = [&](const char* name) {
    const auto found = std::ranges::find(keys, Symbol(name), &Definition::symbol);
    if (found == keys.end()) fail<InputError>("'load': the key '{}' is missing", name);
    return found->expression;
  };
  LoadModel load{.groups = key("groups"), .work = key("work"), .fill = key("fill")};
  const std::string name = inherited(manifest, &Manifest::split);
  if (name.empty()) return load;
  load.split = std::ranges::find(parameters, name, &Parameter::name) - parameters.begin();
  if (load.split == parameters.size()) fail<InputError>("'load': 'split' is {}, which is no parameter", quote(name));
  return load;
}

std::vector<Pass> link_passes(const Manifest& manifest) {
  std::vector<Pass> passes = merged(manifest, &Manifest::passes);
  std::ranges::stable_sort(passes, {}, &Pass::order);
  for (Pass& pass : passes) {
    if (!pass.shader && pass.part.empty()) pass.shader = inherited(manifest, &Manifest::shader);
    if (!pass.shader && pass.part.empty()) fail<InputError>("the key 'shader' is missing");
  }
  return passes;
}

std::string meaning_of(const std::vector<Definition>& definitions, bool has_order) {
  std::vector<std::string> each;
  for (const auto& [symbol, expression] : definitions) each.push_back(symbol.name() + '=' + expression.meaning());
  if (!has_order) std::ranges::sort(each);
  return join(each, "") + '\n';
}

/// Not of the order of keys, which tools change.
std::string hash_of_what_runs(const Template& kernel, const std::vector<Definition>& values) {
  std::string text =
      meaning_of(values, false) + meaning_of(kernel.workspaces, false) + meaning_of(kernel.aliases, true);
  for (const Pass& pass : kernel.passes) {
    text += fmt::format("{} {} {} ", pass.shader ? pass.shader->hash() : "", pass.part, pass.part_template);
    text += pass.when.meaning() + meaning_of(pass.values, true) + pass.groups.meaning() + pass.subgroup_size.meaning();
    std::vector<Definition> buffers;
    for (const auto& [name, buffer, is_written] : pass.buffers)
      buffers.push_back({Symbol(is_written ? name + '!' : name), buffer});
    text += meaning_of(buffers, false);
  }
  return digest(text).substr(0, 16);
}

/// Puts each value and condition in the first stage that has all the parameters it depends on.
class StageBuilder {
 public:
  StageBuilder(const std::vector<Parameter>& parameters, std::vector<Definition> values)
      : stages_(parameters.size() + 1), values_(std::move(values)) {
    for (std::size_t i = 0; i < parameters.size(); ++i) placed_[parameters[i].symbol.index()] = i + 1;
    for (const Definition& value : values_) place(value.symbol);
  }

  Stage& stage_for(const Expression& expression) { return stages_[latest_stage(expression)]; }
  std::vector<Stage> finish() { return std::move(stages_); }

 private:
  std::size_t latest_stage(const Expression& expression) {
    std::size_t stage = 0;
    for (const Symbol symbol : expression.symbols()) stage = std::max(stage, place(symbol));
    return stage;
  }

  std::size_t place(Symbol symbol) {
    if (const auto known = placed_.find(symbol.index()); known != placed_.end()) return known->second;
    const auto value = std::ranges::find(values_, symbol, &Definition::symbol);
    if (value == values_.end()) return 0;  // the call or the device gives it
    if (!entered_.insert(symbol.index()).second)
      fail<InputError>("the value {} depends on itself", quote(symbol.name()));
    const std::size_t stage = latest_stage(value->expression);
    stages_[stage].values.push_back(*value);
    return placed_[symbol.index()] = stage;
  }

  std::vector<Stage> stages_;
  std::vector<Definition> values_;
  std::map<std::size_t, std::size_t> placed_;
  std::set<std::size_t> entered_;
};

}  // namespace

Template link_template(const std::string& name, const Manifest& manifest) {
  Template result{.name = name,
                  .family = manifest.family,
                  .requirements = merged(manifest, &Manifest::requirements),
                  .parameters = merged(manifest, &Manifest::parameters),
                  .presets = merged(manifest, &Manifest::presets),
                  .default_if = merged(manifest, &Manifest::default_if),
                  .samples = inherited(manifest, &Manifest::samples),
                  .workspaces = merged(manifest, &Manifest::workspaces),
                  .aliases = merged(manifest, &Manifest::aliases),
                  .passes = link_passes(manifest)};
  const Interfaces interfaces(manifest);
  for (const Manifest* file : manifest.files) interfaces.check(*file, file != &manifest, result.inputs);
  if (result.parameters.size() >= std::numeric_limits<ParameterSet>::digits)
    fail<InputError>("it has over 63 parameters");
  for (const Preset& preset : result.presets) {
    for (const auto& [parameter, value] : preset.parameters) {
      if (std::ranges::count(result.parameters, parameter, &Parameter::name) == 0)
        fail<InputError>("a preset has the unknown parameter {}", quote(parameter));
    }
  }
  result.load = link_load(manifest, result.parameters);
  result.cost_inputs = merged(manifest, &Manifest::cost_inputs);

  // Expressions have their constants expanded, so only those that a shader mentions must become variables.
  std::vector<Definition> values = manifest.constants;
  std::erase_if(values, [&](const Definition& constant) {
    return std::ranges::none_of(
        result.passes, [&](const Pass& pass) { return pass.shader && pass.shader->mentions(constant.symbol); });
  });
  values = merged(manifest, &Manifest::values, merged(manifest, &Manifest::call, std::move(values)));
  result.hash = hash_of_what_runs(result, values);
  StageBuilder builder(result.parameters, merged(manifest, &Manifest::preset_values, std::move(values)));
  for (const Expression& each : merged(manifest, &Manifest::constraints))
    builder.stage_for(each).constraints.push_back(each);
  for (const Expression& each : merged(manifest, &Manifest::worthwhile))
    builder.stage_for(each).worthwhile.push_back(each);
  result.stages = builder.finish();
  for (std::size_t i = 0; i < result.stages.size(); ++i) {
    if (i > 0) result.sources[result.parameters[i - 1].symbol.index()] = ParameterSet{1} << (i - 1);
    for (const Definition& value : result.stages[i].values)
      result.sources[value.symbol.index()] = result.sources_of(value.expression);
  }
  if (result.passes.empty()) fail<InputError>("it has no 'passes'");
  return result;
}

ParameterSet Template::sources_of(const Expression& expression) const {
  ParameterSet all = 0;
  for (const Symbol symbol : expression.symbols()) {
    if (const auto known = sources.find(symbol.index()); known != sources.end()) all |= known->second;
  }
  return all;
}

void Template::require_inputs(const Scope& scope) const {
  for (const NameUse& use : inputs) {
    if (!scope.find(use.symbol))
      fail<InputError>("{}: {} has the unknown name {}", use.file, quote(use.expression), quote(use.symbol.name()));
  }
}

void require_identifier(std::string_view name, LetterCase letters) {
  constexpr std::size_t kLongest = 64;
  const char first = letters == LetterCase::lower ? 'a' : 'A';
  const auto is_letter = [&](char each) { return each >= first && each <= first + ('z' - 'a'); };
  const auto is_allowed = [&](char each) { return is_letter(each) || each == '_' || (each >= '0' && each <= '9'); };
  if (!name.empty() && name.size() <= kLongest && is_letter(name.front()) && std::ranges::all_of(name, is_allowed) &&
      name.find("__") == std::string_view::npos)
    return;
  fail<InputError>(
      "the name {} must be up to {} {}-case letters, digits and single underscores, and begin with a letter",
      quote(name), kLongest, letters == LetterCase::lower ? "lower" : "upper");
}

}  // namespace vktune
