#include "reports/report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace vktune::cli {
namespace {

std::string format_of(const Options& options) {
  if (!options.format.empty()) return options.format;
  const std::string extension =
      options.out ? lowercase(std::filesystem::path(*options.out).extension().string()) : ".md";
  return extension == ".md" || extension == ".csv" || extension == ".json" ? extension.substr(1) : "html";
}

std::string render(const Json& report, const std::string& format) {
  if (format == "json") return to_line(report) + '\n';
  if (format == "csv") return to_csv(report);
  return format == "md" ? to_markdown(report) : to_html(report);
}

}  // namespace

int run_report(const Options& options) {
  const std::filesystem::path path = required_database_path(options);
  check_out(options);
  const std::string text = render(build_report(path, load_library(options), options.gpu), format_of(options));
  options.out ? write_file(*options.out, text) : fmt::print("{}", text);
  return 0;
}

}  // namespace vktune::cli
