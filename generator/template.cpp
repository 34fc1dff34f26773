#include "generator/template.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "generator/field_reader.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

Expression expression(const Json& value) {
  return Expression(value.is_string() ? value.get<std::string>() : value.dump());
}

Json section(const Json& object, const char* key) {
  return object.value(key, Json::object());
}

std::vector<Definition> definitions(const Json& object) {
  std::vector<Definition> result;
  for (const auto& [name, value] : object.items()) {
    result.push_back({.symbol = Symbol(name), .expression = expression(value)});
  }
  return result;
}

/// The manifest with its includes merged in: their lists follow its own, and its own keys win.
Json read_manifest(const std::string& path, const FileReader& read, int depth = 0) {
  if (depth > kMaxIncludeDepth) fail<InputError>("the includes form a cycle");
  Json manifest = parse_json(read(path));
  FieldReader(manifest).allow_only({"description", "family", "include", "requires", "parameters", "values",
                                    "constraints", "worthwhile", "presets", "preset_values", "workspace", "buffers",
                                    "passes"});
  for (const std::string other : section(manifest, "include")) {
    const Json part = with_context(other, [&] { return read_manifest(other, read, depth + 1); });
    for (const auto& [key, value] : part.items()) {
      if (value.is_array() && manifest.contains(key)) {
        manifest[key].insert(manifest[key].end(), value.begin(), value.end());
      } else if (value.is_structured() && !manifest.contains(key)) {
        manifest[key] = value;
      } else if (value.is_object()) {
        for (const auto& [name, item] : value.items()) manifest[key].emplace(name, Json(item));
      }
    }
  }
  return manifest;
}

Parameter parse_parameter(const std::string& name, const Json& object) {
  const FieldReader fields(object);
  fields.allow_only({"values", "default"});
  Parameter parameter{.name = name,
                      .symbol = Symbol(name),
                      .values = fields.list("values").get<std::vector<std::int64_t>>(),
                      .default_value = fields.integer("default", 0)};
  if (std::ranges::count(parameter.values, parameter.default_value) == 0) {
    fail<InputError>("the default is not one of the values");
  }
  return parameter;
}

Preset parse_preset(const Json& object, const std::vector<Parameter>& parameters) {
  FieldReader(object).allow_only({"rank", "config"});
  Preset preset{.rank = expression(object.at("rank")), .parameters = {}};
  const Json config = section(object, "config");
  for (const auto& [name, value] : config.items()) {
    if (std::ranges::count(parameters, name, &Parameter::name) == 0) {
      fail<InputError>("a preset has the unknown parameter {}", quote(name));
    }
    preset.parameters.emplace(name, expression(value));
  }
  return preset;
}

Pass parse_pass(const Json& object, const FileReader& read) {
  const bool is_part = object.contains("part");
  if (is_part) FieldReader(object).allow_only({"part", "template", "order", "when", "reads", "writes"});
  if (!is_part)
    FieldReader(object).allow_only({"shader", "order", "when", "values", "groups", "subgroup_size", "reads", "writes"});
  Pass pass{.shader = is_part ? nullptr : std::make_shared<ShaderSource>(object.at("shader").get<std::string>(), read),
            .part = object.value("part", ""),
            .part_template = object.value("template", ""),
            .when = expression(object.value("when", Json(1))),
            .values = definitions(section(object, "values")),
            .groups = expression(is_part ? Json(0) : object.at("groups")),
            .subgroup_size = expression(object.value("subgroup_size", Json(0))),
            .buffers = {}};
  for (const bool written : {false, true}) {
    const Json arguments = section(object, written ? "writes" : "reads");
    for (const auto& [name, value] : arguments.items()) {
      pass.buffers.push_back({.name = name, .buffer = expression(value), .is_written = written});
    }
  }
  return pass;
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

Template build_template(const std::string& name, const FileReader& read) {
  const Json manifest = read_manifest(name + ".json", read);
  Template result;
  result.name = name;
  result.family = manifest.value("family", "");
  for (const Json& item : section(manifest, "requires")) result.requirements.push_back(expression(item));
  const Json parameters = section(manifest, "parameters");
  for (const auto& item : parameters.items()) {
    result.parameters.push_back(with_context(item.key(), [&] { return parse_parameter(item.key(), item.value()); }));
  }
  for (const Json& item : section(manifest, "presets")) result.presets.push_back(parse_preset(item, result.parameters));
  auto passes = manifest.at("passes").get<std::vector<Json>>();
  std::ranges::stable_sort(passes, {}, [](const Json& pass) { return pass.value("order", 0); });
  for (const Json& item : passes) result.passes.push_back(parse_pass(item, read));
  result.workspaces = definitions(section(manifest, "workspace"));
  result.aliases = definitions(section(manifest, "buffers"));

  Json values = section(manifest, "preset_values");
  values.update(section(manifest, "values"));
  StageBuilder builder(result.parameters, definitions(values));
  for (const auto& [key, list] : {std::pair("constraints", &Stage::constraints), {"worthwhile", &Stage::worthwhile}}) {
    for (const Json& item : section(manifest, key)) {
      const Expression condition = expression(item);
      (builder.stage_for(condition).*list).push_back(condition);
    }
  }
  result.stages = builder.finish();

  std::string what_runs;
  for (const char* key : {"values", "workspace", "buffers", "passes"}) what_runs += section(manifest, key).dump();
  for (const Pass& pass : result.passes) what_runs += pass.shader ? pass.shader->text() : "";
  result.hash = digest(what_runs).substr(0, 16);
  return result;
}

}  // namespace

Template parse_template(const std::string& name, const FileReader& read) {
  return with_context(name + ".json", [&] {
    try {
      return build_template(name, read);
    } catch (const Json::exception& error) {
      throw InputError(error.what());
    }
  });
}

}  // namespace vktune
