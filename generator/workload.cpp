#include "generator/workload.hpp"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "generator/family.hpp"
#include "generator/fusion/fused_problem.hpp"
#include "support/embedded.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

namespace fs = std::filesystem;

void add_problem(Workload& workload, const FieldReader& fields, const std::string& origin, std::vector<DType> dtypes,
                 OwnFamilies own) {
  const Family& family = find_family(fields.text("op"), own);
  std::vector<std::string> keys = family.keys;
  keys.insert(keys.end(), {"op", "dtype", "count"});
  if (family.fuses) keys.insert(keys.end(), kFusionKeys.begin(), kFusionKeys.end());
  fields.allow_only(keys);
  if (fields.find("dtype") != nullptr) dtypes = {parse_dtype(fields.text("dtype"))};
  const std::int64_t count = fields.integer("count", 0, 1);
  for (const DType dtype : dtypes) {
    const ProblemPtr problem = family.parse(fields, dtype);
    workload.entries.push_back(
        {.problem = family.fuses ? parse_fusion(problem, fields) : problem, .count = count, .origin = origin});
  }
}

/// A problem can be tuned only with its code.
void require_code(const Workload& workload) {
  for (const WorkloadEntry& entry : workload.entries) with_context(entry.origin, [&] { entry.problem->code(); });
}

std::vector<std::string> read_calls(const Json& list) {
  if (!std::ranges::all_of(list, &Json::is_string))
    fail<InputError>("'calls' must hold the texts that `record` wrote, or be left out");
  return list.get<std::vector<std::string>>();
}

Json spec_to_json(std::string_view spec) {
  const std::size_t colon = spec.find(':');
  if (colon == std::string_view::npos) fail<InputError>("expected OP:KEY=VALUE,..., such as gemm:m=64,n=64,k=64");
  Json object = {{"op", spec.substr(0, colon)}};
  for (const auto& [key, text] : split_assignments(spec.substr(colon + 1))) {
    if (object.contains(key)) fail<InputError>("the key {} is given twice", quote(key));
    object[key] = text;
  }
  return object;
}

Workload parse_specs(const std::vector<std::string>& specs, const std::vector<DType>& dtypes, OwnFamilies own) {
  Workload workload{.name = "command line"};
  for (const std::string& spec : specs) {
    const std::string origin = "problem " + quote(spec);
    with_context(origin, [&] { add_problem(workload, FieldReader(spec_to_json(spec)), origin, dtypes, own); });
  }
  return workload;
}

}  // namespace

const Family& find_family(std::string_view name, OwnFamilies own) {
  const std::string wanted = lowercase(trim(name));
  std::vector<std::string> names;
  for (const std::span<const Family> families : {built_in_families(), own}) {
    for (const Family& family : families) {
      if (family.name == wanted) return family;
      names.push_back(family.name);
    }
  }
  fail<InputError>("unknown op {}; vktune tunes {}, and the kernel of each --template", quote(name), join(names, ", "));
}

Workload parse_workload(std::string_view bytes, const std::string& origin, const std::vector<DType>& dtypes,
                        OwnFamilies own) {
  Workload parsed = with_context(origin, [&] {
    const Json document = parse_json(bytes);
    const FieldReader top(document);
    top.allow_only({"name", "problems", "calls"});
    Workload workload{.name = top.text("name", fs::path(origin).stem().string())};
    const Json& problems = top.list("problems");
    if (problems.empty()) fail<InputError>("'problems' is empty");
    for (std::size_t i = 0; i < problems.size(); ++i) {
      const std::string place = fmt::format("problem {}", i + 1);
      with_context(place, [&] {
        add_problem(workload, FieldReader(problems[i]), fmt::format("{}: {}", origin, place), dtypes, own);
      });
    }
    if (top.find("calls") != nullptr) workload.calls = read_calls(top.list("calls"));
    return workload;
  });
  require_code(parsed);
  return parsed;
}

Workload load_workload(const std::string& file_or_name, const std::vector<DType>& dtypes, OwnFamilies own) {
  const std::string origin = printable(file_or_name);
  std::error_code error;
  const fs::file_status status = fs::status(file_or_name, error);
  const bool is_builtin = embedded_files().contains(fmt::format("workloads/{}.json", lowercase(file_or_name)));
  // A model's checkout is often a folder with the workload's name.
  if (is_builtin && (!fs::exists(status) || fs::is_directory(status))) {
    return builtin_workload(lowercase(file_or_name), dtypes);
  }
  if (status.type() == fs::file_type::not_found) {
    fail<InputError>("{}: no such file, and no such built-in workload ({})", origin,
                     join(builtin_workload_names(), ", "));
  }
  return parse_workload(with_context(origin, [&] { return read_file(file_or_name, kMaxJsonBytes); }), origin, dtypes,
                        own);
}

Workload builtin_workload(const std::string& name, const std::vector<DType>& dtypes) {
  return parse_workload(embedded_files().at(fmt::format("workloads/{}.json", name)), name, dtypes);
}

std::vector<std::string> builtin_workload_names() {
  std::vector<std::string> names;
  for (const auto& [path, text] : embedded_files()) {
    if (path.starts_with("workloads/")) names.push_back(fs::path(path).stem().string());
  }
  return names;
}

Workload workload_from_specs(const std::vector<std::string>& specs, const std::vector<DType>& dtypes, OwnFamilies own) {
  Workload workload = parse_specs(specs, dtypes, own);
  require_code(workload);
  return workload;
}

std::string workload_entry(const Problem& problem) {
  Json entry = {{"op", problem.family()}};
  for (const std::vector<Field>& fields : {problem.fields(), problem.code()}) {
    for (const Field& field : fields) {
      if (!field.is_default) std::visit([&](const auto& value) { entry[field.name] = value; }, field.value);
    }
  }
  entry["dtype"] = to_string(problem.dtype());
  return entry.dump();
}

ProblemPtr parse_problem(const std::string& spec, OwnFamilies own) {
  return parse_specs({spec}, {DType::f32}, own).entries.front().problem;
}

ProblemPtr parse_stored_problem(const std::string& key, OwnFamilies own) {
  try {
    return parse_problem(key, own);
  } catch (const InputError&) {
    return nullptr;
  }
}

}  // namespace vktune
