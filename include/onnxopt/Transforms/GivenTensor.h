// Tensors and element types that a user gives in options, and their conversion without a silent loss.
#pragma once

#include "onnxopt/Toolkit/Build.h"

namespace onnxopt {

/// The same numbers in another type. Reals may be rounded. Any other change of a number is an error, which
/// starts with "holds".
Expected<Tensor> convertChecked(const Tensor &tensor, ElementType to);

/// A number, true or false, a text, nested lists of those, or a file of tensors.
class GivenTensor {
public:
  GivenTensor(Setting setting, std::string path, Tensor loaded = {})
      : setting(std::move(setting)), path(std::move(path)), loaded(std::move(loaded)) {}

  /// In the element type of `wanted`, for the input or weight `name`. A single number fills a static shape. The
  /// caller checks the shape.
  Expected<Tensor> read(StringRef name, const Type &wanted) const;

private:
  Expected<Tensor> readFile(StringRef name) const;

  Setting setting;
  std::string path; ///< Empty unless it is a file.
  Tensor loaded;    ///< From that file, if it has been read.
};

/// Each tensor of the file under its name, and then the entries.
Expected<NameMap<GivenTensor>> entriesWithFile(const NameMap<GivenTensor> &entries,
                                               const std::optional<Path> &file);

/// Whether the tensor has the rank and all the sizes that `type` states.
bool fitsShape(const Tensor &tensor, const Type &type);

template <> struct OptionType<GivenTensor> {
  static std::string describe() { return "value or file"; }
  static std::string print(const GivenTensor &) { return ""; }
  static Expected<GivenTensor> parse(const Setting &setting);
};

template <> struct OptionType<ElementType> {
  static std::string describe() { return "element type"; }
  static std::string schema() { return R"({"type": "string"})"; }
  static std::string print(const ElementType &type) { return nameOf(type).str(); }
  static Expected<ElementType> parse(const Setting &setting);
};

/// A number of a small tensor, such as 1 - 1e-15, whose point is how far it lies from a whole number, and which
/// float32 would move much of that way.
std::optional<double> marginLostInFloat(const Tensor &tensor);

} // namespace onnxopt
