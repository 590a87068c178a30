// The options of a pass in Python. They are parsed by the code that parses those of a pass in C++.
#pragma once

#include "Host.h"

#include "onnxopt/Pass/Pass.h"

namespace onnxopt::python {

/// A copy of an Option of _options.py, which can be read without the GIL.
struct OptionDefinition {
  explicit OptionDefinition(nb::handle option);

  std::string name, parameter, help, defaultText;
  std::string item;      ///< "bool", "int", "float", "str" or "path".
  std::string container; ///< "list", "dict", or empty for a single item.
  std::vector<std::string> choices;
  bool isRequired;
};

class PythonOption final : public OptionBase {
public:
  PythonOption(Pass &pass, const OptionDefinition &definition)
      : OptionBase(pass, definition.name, definition.help), definition(definition) {}

  bool isRequired() const { return definition.isRequired; }
  /// Adds the keyword argument, unless the function's own default is to hold.
  void addTo(nb::dict &arguments) const;

  std::string describeType() const override;
  std::string schema() const override;
  std::string printValue() const override { return definition.defaultText; }

private:
  Error parse(const Setting &setting) override;
  Expected<nb::object> parseItem(const Setting &setting) const;
  Expected<nb::object> parseAll(const Setting &setting) const;

  const OptionDefinition &definition;
  SharedObject value;
};

} // namespace onnxopt::python
