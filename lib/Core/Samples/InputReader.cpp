#include "Samples/InputReader.h"

#include "IO/Images.h"
#include "IO/NumPy.h"
#include "IR/Bookkeeping.h"
#include "onnxopt/IR/Documentation.h"

#include <llvm/ADT/StringExtras.h>

namespace onnxopt {
namespace {

bool fitsShape(ArrayRef<int64_t> dims, const Type &type) {
  return !type.hasRank() ||
         (type.rank() == std::ssize(dims) && llvm::all_of(llvm::zip(type.shape(), dims), [](const auto &pair) {
            const auto &[dim, size] = pair;
            return !dim.isConstant() || dim.is(size);
          }));
}

bool isWhole(ElementType type) {
  return isInteger(type) || type == ElementType::Bool || types::isSmallInteger(type);
}
bool isFractional(ElementType type) { return isReal(type) || types::isSmallFloat(type); }

/// Null if an element does not fit.
Tensor asIntegers(const Tensor &tensor, ElementType type) {
  const Tensor converted = Tensor::ofIntegers(type, tensor.dims(), tensor.integers());
  return converted.reals() == tensor.reals() ? converted : Tensor();
}

/// What the user says, or else the model.
Expected<PixelFormat> pixelFormatOf(const Model &model, ElementType element,
                                    const samples::FolderOptions &options) {
  const documentation::Notes notes = documentation::notesOf(&model);
  PixelFormat format = {options.pictureMean, options.pictureDeviation,
                        notes.lookUp(samples::keyOfPixelFormat).equals_insensitive(samples::formatBlueFirst)};
  // With numbers for values from 0 to 255, all pictures would look alike, and a calibration on them would seem
  // sound.
  auto isOfLevels = [](double number) { return std::abs(number) > 2; };
  if (isReal(element) && (llvm::any_of(format.mean, isOfLevels) || llvm::any_of(format.deviation, isOfLevels)))
    return fail("--image-mean and --image-std are for values from 0 to 1, and these seem to be for 0 to 255",
                "divide both by 255; a deviation of 1 becomes 0.00392");
  if (!isReal(element) || !format.mean.empty() || !format.deviation.empty())
    return format;
  const StringRef range = notes.lookUp(samples::keyOfPixelRange);
  // Ultralytics states no range, but all its models take shares.
  const bool takesShares =
      range.equals_insensitive(samples::rangeOfShares) || notes.lookUp("author") == "Ultralytics";
  if (range.equals_insensitive(samples::rangeOfLevels))
    format.deviation = {1.0 / UINT8_MAX};
  else if (range.equals_insensitive(samples::rangeAroundZero))
    format.mean = format.deviation = {0.5};
  else if (!takesShares && options.needsNormalization)
    return fail(
        "nothing says how the model's pictures are normalized",
        "give --image-mean and --image-std, for values from 0 to 1; --image-std=1 leaves those as they are");
  return format;
}

} // namespace

InputReader::InputReader(const Model &model) : model(model) {
  model.settleNames();
  for (const Value *input : model.graph().inputs())
    if (!input->isInitializer())
      withoutDefault.push_back(input);
}

const Value *InputReader::find(StringRef name) const {
  for (StringRef (Value::*nameOf)() const : {&Value::name, &Value::origin})
    for (const Value *input : model.graph().inputs())
      if (!name.empty() && (input->*nameOf)() == name)
        return input;
  return nullptr;
}

Expected<const Value *> InputReader::inputNamed(StringRef name) const {
  if (const Value *input = find(name))
    return input;
  const auto names = llvm::map_to_vector(model.graph().inputs(), [](Value *input) { return input->name().str(); });
  return fail("no input is named " + quote(name) + didYouMean(name, names));
}

Expected<const Value *> InputReader::soleInput() const {
  if (withoutDefault.size() == 1)
    return withoutDefault[0];
  return fail("the model has " + Twine(withoutDefault.size()) + " inputs, so say which this is for",
              "use a .npz file that is keyed by input name, or --test-input=NAME=FILE");
}

Error InputReader::add(const Value &input, Tensor tensor, Feed &feed) const {
  const Type type = input.statedType();
  const ElementType from = tensor.elementType(),
                    to = type.elementType() == ElementType::Unknown ? from : type.elementType();
  // The pipeline may have transposed the input since the file was made.
  const ArrayRef<int64_t> perm = transpositionOfInput(input);
  if (!fitsShape(tensor.dims(), type) && std::ssize(perm) == tensor.rank())
    tensor = tensor.transposed(perm);
  if (type.rank() == tensor.rank() + 1) {
    SmallVector<int64_t> asBatch = {1};
    llvm::append_range(asBatch, tensor.dims());
    tensor = fitsShape(asBatch, type) ? tensor.reshaped(asBatch) : tensor;
  }
  const bool isSameKind = from == to || (isFractional(from) && isFractional(to)) || (isWhole(from) && isWhole(to));
  if (!fitsShape(tensor.dims(), type) || !isSameKind)
    return fail(quote(input.name()) + " is " + tensor.type().str() + ", but the model takes " + type.str(),
                isSameKind && type.rank() > 0 && tensor.rank() >= type.rank() && type.dim(0).isConstant() &&
                        !type.dim(0).is(tensor.dims().front())
                    ? "a file holds one sample; save each row of a stack by itself"
                    : "");
  if (from != to)
    tensor = isFractional(to) ? Tensor::ofReals(to, tensor.dims(), tensor.reals()) : asIntegers(tensor, to);
  if (!tensor)
    return fail(quote(input.name()) + " holds a number that does not fit the model's " + nameOf(to));
  if (!feed.try_emplace(input.name().str(), tensor).second)
    return fail(quote(input.name()) + " has a value already", "name each: --test-input=NAME=FILE");
  return Error::success();
}

Error InputReader::addAll(const Feed &sample, Feed &feed) {
  passedOver.clear();
  for (const auto &[name, tensor] : sample) {
    const Value *input = find(name);
    if (!input)
      passedOver.push_back(name);
    else if (Error error = add(*input, tensor, feed))
      return error;
  }
  return checkComplete(feed);
}

Error InputReader::checkComplete(const Feed &feed) const {
  for (const Value *input : withoutDefault)
    if (!feed.contains(input->name().str()))
      return fail("there is no array for the input " + quote(input->name()) + didYouMean(input->name(), passedOver),
                  passedOver.empty() ? "" : "it has " + llvm::join(llvm::map_range(passedOver, quote), ", "));
  return Error::success();
}

Error InputReader::readArchive(StringRef path, Feed &feed) {
  auto arrays = readNpz(path, [&](StringRef name) {
    if (!find(name))
      passedOver.push_back(name.str());
    return find(name) != nullptr;
  });
  if (!arrays)
    return arrays.takeError();
  // numpy.savez gives this name to an array that has none.
  if (arrays->empty() && withoutDefault.size() == 1 && passedOver == std::vector<std::string>{"arr_0"})
    return readTensor(path, withoutDefault[0], feed);
  if (arrays->empty())
    return checkComplete({});
  for (const auto &[name, tensor] : *arrays)
    if (Error error = add(*find(name), tensor, feed))
      return error;
  return Error::success();
}

Error InputReader::readTensor(StringRef path, const Value *input, Feed &feed) const {
  auto tensors = loadTensors(path);
  if (!tensors)
    return tensors.takeError();
  if (tensors->size() != 1)
    return fail("a file that is given a name must hold one tensor");
  const auto &[name, tensor] = *tensors->begin();
  if (!input)
    if (Error error = (name.empty() ? soleInput() : inputNamed(name)).moveInto(input))
      return error;
  return add(*input, tensor, feed);
}

Error InputReader::readPicture(StringRef path, const Value *input, Feed &feed) {
  auto image = loadPhoto(path);
  if (!image)
    return image.takeError();
  if (!input)
    if (Error error = soleInput().moveInto(input))
      return error;
  if (!sizes)
    sizes.emplace(model);
  Type type = sizes->shapes().typeOf(input);
  if (const auto given = pictures.pictureShapes.find(input->name().str()); given != pictures.pictureShapes.end())
    type = type.withShape(Shape(given->second.begin(), given->second.end()));
  auto layout = ImageLayout::of(type);
  if (!layout)
    return inContext(layout.takeError(), "", quote(input->name()) + ": ");
  SmallVector<int64_t> dims(type.rank(), 1);
  dims.end()[layout->height] = image->height;
  dims.end()[layout->width] = image->width;
  SymbolSizes symbols;
  bindSymbols(type, dims, symbols);
  sizes->settle(symbols, {}, /*room=*/1);
  for (auto [size, dim] : llvm::zip(dims, type.shape()))
    size = valueAt(dim, symbols).value_or(size);
  auto format = pixelFormatOf(model, type.elementType(), pictures);
  auto tensor = format ? tensorOf(*image, type.elementType(), dims, *layout, *format) : format.takeError();
  return tensor ? add(*input, *tensor, feed) : inContext(tensor.takeError(), "", quote(input->name()) + ": ");
}

Error InputReader::read(StringRef path, const Value *input, Feed &feed) {
  passedOver.clear();
  if (isImagePath(path))
    return inContext(readPicture(path, input, feed), path);
  if (!input && path.ends_with_insensitive(".npz"))
    return inContext(readArchive(path, feed), path);
  return inContext(readTensor(path, input, feed), path);
}

} // namespace onnxopt
