#include <nlohmann/json.hpp>

#include "reports/report.hpp"
#include "support/embedded.hpp"

namespace vktune {

std::string to_html(const Json& report) {
  // With no '<' in the data, nothing in it can end its element.
  std::string data;
  for (const char letter : to_line(report)) letter == '<' ? data += "\\u003c" : data += letter;

  // The page names each of its parts in double braces.
  std::string_view rest = embedded_files().at("reports/page/page.html");
  std::string page;
  for (std::size_t open = rest.find("{{"); open != std::string_view::npos; open = rest.find("{{")) {
    const std::size_t close = rest.find("}}", open);
    const std::string name(rest.substr(open + 2, close - open - 2));
    page.append(rest.substr(0, open)).append(name == "data" ? data : embedded_files().at("reports/page/" + name));
    rest.remove_prefix(close + 2);
  }
  return page.append(rest);
}

}  // namespace vktune
