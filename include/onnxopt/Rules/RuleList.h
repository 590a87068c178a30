// An option that takes rules, each written in place or in a file.
#pragma once

#include "onnxopt/Rules/Rule.h"

namespace onnxopt {

struct Rules {
  std::vector<std::string> names() const;

  std::vector<Rule> list;
};

template <> struct OptionType<Rules> {
  static std::string describe() { return "[rule or file, ...]"; }
  static std::string print(const Rules &) { return ""; }
  static std::string schema();
  static Expected<Rules> parse(const Setting &setting);
};

} // namespace onnxopt
