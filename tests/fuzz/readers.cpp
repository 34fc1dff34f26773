#include "tests/fuzz/readers.hpp"

#include <stdexcept>

#include "db/contents.hpp"
#include "db/export_file.hpp"
#include "db/merge.hpp"
#include "generator/workload.hpp"
#include "runtime/selection/selector.hpp"
#include "runtime/verification/fixture.hpp"
#include "support/fail.hpp"
#include "tests/helpers/devices.hpp"

namespace vktune::test {
namespace {

const TemplateLibrary& built_in_library() {
  static const TemplateLibrary kLibrary;
  return kLibrary;
}

void require_same(const std::string& one, const std::string& other) {
  if (one != other) fail<std::logic_error>("{} came back as {}", one, other);
}

void require_round_trips(const Problem& problem, OwnFamilies own) {
  try {
    require_same(problem.key(), parse_problem(problem.key(), own)->key());
    const std::string file = fmt::format(R"({{"problems": [{}]}})", workload_entry(problem));
    require_same(problem.key(), parse_workload(file, "recorded", {}, own).entries.at(0).problem->key());
  } catch (const InputError& error) {
    fail<std::logic_error>("{} is refused once written: {}", problem.key(), error.what());
  }
}

/// As `explain` does, and `tune` before it starts a worker.
void plan_problems(const Workload& workload, const TemplateLibrary& library, const std::vector<Winner>& winners = {}) {
  static const DeviceInfo kDevice = hopper_device();
  const Selector selector(library, kDevice, {.winners = winners});
  for (const WorkloadEntry& entry : workload.entries) {
    require_round_trips(*entry.problem, library.own_families());
    const SearchSpace space(library, kDevice, entry.problem->dense_call());
    space.plan(selector.choose(space).config);
    check_fixture_fits(*entry.problem, kDevice);
  }
}

void feed_manifest(std::string_view bytes) {
  static const Scratch kFolder;
  static TemplateLibrary library;
  std::filesystem::copy(source_folder() / "tests/stored/v1/kernel", kFolder.path(),
                        std::filesystem::copy_options::recursive | std::filesystem::copy_options::skip_existing);
  if (library.own_families().size() > 16) library = built_in_library();
  const std::string name = library.add_own(kFolder.write("fuzzed.json", bytes));
  plan_problems(workload_from_specs({name + ':'}, {DType::f32}, library.own_families()), library);
}

void feed_export(std::string_view bytes) {
  static const Scratch kFolder;
  const Contents contents = read_contents(kFolder.write("export.json", bytes));
  try {
    const std::string text = format_export(contents);
    read_contents(kFolder.write("again.json", text));
    std::filesystem::remove(kFolder / "merged.db");
    merge(kFolder / "merged.db", {kFolder / "export.json"}, built_in_library());
  } catch (const InputError& error) {
    fail<std::logic_error>("an export that was read cannot be written or merged: {}", error.what());
  }
  const Workload near = workload_from_specs({"gemm:m=96,n=64,k=64", "reduce:kind=sum,shape=96x64"}, {DType::f32});
  plan_problems(near, built_in_library(), contents.winners);
}

}  // namespace

void feed(std::string_view reader, std::string_view bytes) {
  if (reader == "workload") {
    plan_problems(parse_workload(bytes, "fuzzed", {DType::f32}), built_in_library());
  } else if (reader == "problem") {
    plan_problems(workload_from_specs({std::string(bytes)}, {DType::f32}), built_in_library());
  } else if (reader == "manifest") {
    feed_manifest(bytes);
  } else if (reader == "export") {
    feed_export(bytes);
  } else {
    fail<std::invalid_argument>("there is no reader '{}'", reader);
  }
}

}  // namespace vktune::test
