#pragma once

#include <string_view>

namespace vktune::test {

/// Gives `bytes` to the reader "workload", "problem", "manifest" or "export", and uses what it reads as the commands
/// do. An InputError is a refusal. Any other exception is a defect, such as a problem that its key does not give back.
void feed(std::string_view reader, std::string_view bytes);

}  // namespace vktune::test
