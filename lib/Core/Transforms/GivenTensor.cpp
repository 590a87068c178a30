#include "onnxopt/Transforms/GivenTensor.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>

#include <cmath>

namespace onnxopt {
namespace {

using enum ElementType;

bool isWhole(ElementType type) { return isInteger(type) || type == Bool || types::isSmallInteger(type); }

double roundedTo(ElementType type, double number) { return Tensor::ofReals(type, {}, number).reals()[0]; }

/// The lowest and the highest number of an integer type.
std::pair<double, double> rangeOf(ElementType type) {
  if (type == Bool)
    return {0, 1};
  const bool isSigned = isSignedInteger(type) || type == Int4 || type == Int2;
  const double beyond = std::ldexp(1, static_cast<int>(bitWidth(type)) - (isSigned ? 1 : 0));
  return {isSigned ? -beyond : 0, std::floor(std::nextafter(beyond, 0))};
}

void forEachNumber(const Tensor &tensor, function_ref<void(double)> visit) {
  constexpr int64_t piece = 1 << 14;
  std::vector<double> numbers;
  for (int64_t first = 0; first < tensor.numElements(); first += piece) {
    numbers.resize(std::min(piece, tensor.numElements() - first));
    tensor.readReals(first, numbers);
    llvm::for_each(numbers, visit);
  }
}

/// A number that `to` cannot hold, if there is one.
std::optional<double> misfitOf(const Tensor &tensor, ElementType to) {
  std::optional<double> misfit;
  if (isWhole(to)) {
    const auto range = rangeOf(to);
    forEachNumber(tensor, [&](double number) {
      if (!misfit && !(number >= range.first && number <= range.second && number == std::floor(number)))
        misfit = number;
    });
    return misfit;
  }
  double largest = 0;
  forEachNumber(tensor, [&](double number) {
    if (std::isfinite(number) && std::abs(number) > std::abs(largest))
      largest = number;
  });
  // A small float saturates instead of becoming infinite. A tensor of which nothing is left is such as an epsilon.
  constexpr double coarsestRounding = 0.5;
  if (!(std::abs(roundedTo(to, largest) - largest) <= coarsestRounding * std::abs(largest)))
    misfit = largest;
  return misfit;
}

/// Appends the scalars of nested lists, and finds their dims.
Error flatten(const Setting &setting, size_t depth, Integers &dims, std::vector<const Setting *> &leaves) {
  const bool isList = setting.kind == Setting::Kind::List;
  if (isList && leaves.empty() && depth == dims.size())
    dims.push_back(std::ssize(setting.items));
  if (isList ? depth >= dims.size() || dims[depth] != std::ssize(setting.items) : depth != dims.size())
    return setting.error("the lists of a tensor must be of equal lengths");
  if (!isList && setting.kind != Setting::Kind::Scalar)
    return setting.error("expected a number, true, false, a list or a file");
  if (!isList)
    leaves.push_back(&setting);
  for (const Setting &item : setting.items)
    if (Error error = flatten(item, depth + 1, dims, leaves))
      return error;
  return Error::success();
}

/// YAML writes .inf and .nan with a dot.
std::string asCNumber(StringRef text) {
  const bool isWord = text.ends_with_insensitive(".inf") || text.ends_with_insensitive(".nan");
  return isWord ? (text.drop_back(4) + text.take_back(3)).str() : text.str();
}

/// A double does not have all digits of a large int64.
std::string spell(double element, const Tensor &tensor) {
  if (tensor.elementType() == Int64)
    for (const int64_t each : tensor.integers())
      if (static_cast<double>(each) == element)
        return std::to_string(each);
  return spellNumber(element);
}

/// As strings if those are wanted, else as int64 or double.
Expected<Tensor> tensorOfText(const Setting &setting, ElementType wanted) {
  Integers dims, integers;
  std::vector<const Setting *> leaves;
  if (Error error = flatten(setting, 0, dims, leaves))
    return error;
  std::vector<std::string> texts;
  std::vector<double> floats;
  for (const Setting *leaf : leaves) {
    texts.push_back(leaf->text);
    int64_t whole = 0;
    const auto truth = llvm::expectedToOptional(OptionType<bool>::parse(*leaf));
    if (truth || !StringRef(leaf->text).getAsInteger(10, whole)) {
      integers.push_back(truth ? static_cast<int64_t>(*truth) : whole);
      floats.push_back(static_cast<double>(integers.back()));
    } else if (!llvm::to_float(asCNumber(leaf->text), floats.emplace_back()) && wanted != String) {
      return leaf->error("expected a number, true or false, but found " + quote(leaf->text),
                         "the name of a file ends in .npy, .npz, .safetensors or .pb");
    }
  }
  if (wanted == String)
    return Tensor::ofStrings(dims, std::move(texts));
  return integers.size() == leaves.size() ? Tensor::ofIntegers(Int64, dims, integers)
                                          : Tensor::ofReals(Double, dims, floats);
}

Tensor filled(const Tensor &one, ArrayRef<int64_t> dims) {
  const double number = one.reals()[0];
  return Tensor::computed(one.elementType(), dims,
                          [number](int64_t, llvm::MutableArrayRef<double> out) { std::ranges::fill(out, number); });
}

} // namespace

std::optional<double> marginLostInFloat(const Tensor &tensor) {
  constexpr int64_t maxElements = 8;
  // Further away, a number is near a whole one by chance, and larger ones are no bounds.
  constexpr double maxMargin = 1e-5, largestBound = 256, maxLoss = 1e-2;
  if (!tensor || tensor.elementType() != ElementType::Double || tensor.numElements() > maxElements)
    return std::nullopt;
  for (const double number : tensor.reals()) {
    const double margin = std::abs(number - std::round(number));
    if (std::abs(number) > 0.5 && std::abs(number) <= largestBound && margin < maxMargin &&
        std::abs(static_cast<float>(number) - number) > maxLoss * margin)
      return number;
  }
  return std::nullopt;
}

Expected<Tensor> convertChecked(const Tensor &tensor, ElementType to) {
  if (tensor.elementType() == to)
    return tensor;
  if (!tensor.holdsNumbers() || !(isWhole(to) || isReal(to) || types::isSmallFloat(to)))
    return fail("holds " + nameOf(tensor.elementType()) + ", which cannot become " + nameOf(to));
  if (const auto misfit = holdsExactly(to, tensor.elementType()) ? std::nullopt : misfitOf(tensor, to))
    return fail("holds " + spell(*misfit, tensor) + ", which does not fit in " + nameOf(to));
  if (isWhole(to) && isWhole(tensor.elementType()))
    return Tensor::ofIntegers(to, tensor.dims(), tensor.integers());
  return Tensor::computed(to, tensor.dims(), [tensor](int64_t first, llvm::MutableArrayRef<double> out) {
    tensor.readReals(first, out);
  });
}

bool fitsShape(const Tensor &tensor, const Type &type) {
  return !type.hasRank() || (tensor.rank() == type.rank() && llvm::all_of(allAxes(type.rank()), [&](int64_t axis) {
                               return !type.dim(axis).isConstant() || type.dim(axis).is(tensor.dims()[axis]);
                             }));
}

Expected<Tensor> GivenTensor::readFile(StringRef name) const {
  if (loaded)
    return loaded;
  auto tensors = loadTensors(path);
  if (!tensors)
    return tensors.takeError();
  if (tensors->size() == 1)
    return tensors->begin()->second;
  if (const auto found = tensors->find(name.str()); found != tensors->end())
    return found->second;
  return failAt(path, "it has no tensor named " + quote(name) +
                          didYouMean(name, llvm::to_vector(llvm::make_first_range(*tensors))));
}

Expected<Tensor> GivenTensor::read(StringRef name, const Type &wanted) const {
  auto given = path.empty() ? tensorOfText(setting, wanted.elementType()) : readFile(name);
  if (!given)
    return given.takeError();
  auto tensor = convertChecked(*given, wanted.elementType());
  if (!tensor)
    return inContext(tensor.takeError(), setting.location, "the value for " + quote(name) + " ");
  if (tensor->rank() != 0 || wanted.rank() <= 0 || !path.empty())
    return tensor;
  if (wanted.numElements().is(1))
    return tensor->reshaped(Integers(wanted.rank(), 1));
  constexpr int64_t maxFilled = int64_t(1) << 32;
  const auto shape = wanted.staticShape();
  const bool canFill = shape && tensor->holdsNumbers() && wanted.numElements().upperBound() <= maxFilled;
  return canFill ? filled(*tensor, *shape) : *tensor;
}

Expected<NameMap<GivenTensor>> entriesWithFile(const NameMap<GivenTensor> &entries,
                                               const std::optional<Path> &file) {
  if (!file)
    return entries;
  auto tensors = loadTensors(file->text);
  if (!tensors)
    return tensors.takeError();
  if (tensors->empty() || tensors->contains(""))
    return failAt(file->text, "it holds no tensor with a name", "write NAME: FILE instead");
  NameMap<GivenTensor> all;
  const Setting place = Setting::scalar(file->text, file->text);
  for (const auto &[name, tensor] : *tensors)
    all.emplace_back(Name{name, file->text}, GivenTensor(place, file->text, tensor));
  llvm::append_range(all, entries);
  return all;
}

Expected<GivenTensor> OptionType<GivenTensor>::parse(const Setting &setting) {
  if (setting.kind != Setting::Kind::Scalar && setting.kind != Setting::Kind::List)
    return setting.error("expected a number, true, false, a list or a file");
  const bool isFile = llvm::any_of(std::array{".npy", ".npz", ".safetensors", ".pb"}, [&](StringRef extension) {
    return StringRef(setting.text).ends_with_insensitive(extension);
  });
  return GivenTensor(setting, isFile ? setting.path() : "");
}

Expected<ElementType> OptionType<ElementType>::parse(const Setting &setting) {
  if (setting.text == "float32" || setting.text == "float64")
    return setting.text == "float32" ? Float : Double;
  std::vector<std::string> names;
  for (const ElementType type : types::all())
    if (names.emplace_back(nameOf(type)) == setting.text)
      return type;
  return setting.error("unknown element type " + quote(setting.text) + didYouMean(setting.text, names));
}

} // namespace onnxopt
