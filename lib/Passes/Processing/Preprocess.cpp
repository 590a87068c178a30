// Puts the preparation of a picture in front of an input: its layout and type, a resize, a crop or a letterbox, the
// order of the channels, and (x / divide - mean) / std. The scale and the order of the channels come last, where
// `shrink` can fold them into a Conv.
#include "Processing/Geometry.h"
#include "onnxopt/Plugin.h"
#include "onnxopt/Samples/Samples.h"

#include <cmath>

namespace onnxopt {
namespace {

using namespace builders;
using processing::Geometry, processing::Size;

constexpr int64_t maxSide = 1 << 16;
constexpr int64_t opsetOfGeometry = 13, opsetOfAntialias = 18, opsetOfArithmetic = 7;

bool isChannelCount(const Dim &dim) { return dim.is(1) || dim.is(3) || dim.is(4); }

/// Wide integers hold no more than the levels of bytes.
bool wraps(ElementType given, ElementType wanted) {
  return !holdsExactly(wanted, bitWidth(given) >= 32 ? ElementType::UInt8 : given);
}

/// Moves the axes from one layout to another, of which either may lack N.
Term relaid(Term x, std::string from, StringRef to) {
  if (from.size() < to.size()) {
    x = x.unsqueeze(0);
    from.insert(0, "N");
  } else if (from.size() > to.size()) {
    x = x.squeeze(0);
    from.erase(0, 1);
  }
  return x.transpose(llvm::map_to_vector(to, [&](char axis) { return static_cast<int64_t>(from.find(axis)); }));
}

/// The input as the model takes it, and as the caller will give it.
struct Picture {
  Dim dim(char axis) const {
    return StringRef(modelLayout).contains(axis) ? type.dim(static_cast<int64_t>(modelLayout.find(axis))) : Dim(1);
  }

  Value *input;
  Type type, givenType = {};
  std::string modelLayout = {}, givenLayout = {};
};

struct Preprocess : ModelPass {
  static constexpr PassInfo info{"preprocess", "Put the preparation of a picture into the graph",
                                 Numerics::Rounding, true};
  Option<std::optional<Name>> input{*this, "input", {}, "The input that takes pictures. By default the only one"};
  Option<std::optional<ElementType>> type{
      *this, "type", {}, "The element type that the caller gives, such as uint8"};
  Choice layout{*this, "layout", {"same", "NHWC", "NCHW", "HWC", "CHW"}, "The layout that the caller gives"};
  Choice modelLayout{
      *this, "model-layout", {"auto", "NCHW", "NHWC", "CHW", "HWC"}, "The layout that the model takes"};
  Option<std::string> channels{
      *this, "channels", "",
      "The caller's channels and the model's, such as BGR-to-RGB, RGBA-to-RGB, RGB-to-grey or grey-to-RGB"};
  Option<std::vector<int64_t>> size{
      *this, "size", {}, "The height and width that the caller gives. By default any, if they are then changed"};
  Option<std::vector<int64_t>> resize{
      *this, "resize", {}, "A height and a width, or one number for the shorter side"};
  Option<std::vector<int64_t>> crop{
      *this, "crop", {}, "The height and width of the middle part, which is cut out after that"};
  Option<std::vector<int64_t>> letterbox{
      *this, "letterbox", {}, "Instead, a height and a width into which the picture is fitted and centred"};
  Option<double> fill{*this, "fill", 114, "The value of a letterbox's border, before divide"};
  Choice interpolation{*this, "interpolation", {"linear", "cubic", "nearest"}, "How a picture is resized"};
  Option<bool> antialias{*this, "antialias", false,
                         "Resize as Pillow and torchvision do, rather than as OpenCV does"};
  Option<double> divide{*this, "divide", 1, "What the values are divided by, such as 255"};
  Option<std::vector<double>> mean{
      *this, "mean", {}, "What is then taken off: one number, or one for each of the model's channels"};
  Option<std::vector<double>> deviation{*this, "std", {}, "What the rest is divided by, likewise"};
  Option<std::optional<Name>> boxes{
      *this, "boxes", {}, "An output of x1, y1, x2, y2 to be mapped back to the caller's picture"};

  Geometry geometry;
  /// For each of the model's channels, its position among the caller's. Empty if they are the same.
  Integers channelOrder;
  int64_t numGivenChannels = 0;
  bool makesGrey = false; ///< Then `channelOrder` picks red, green and blue.

  static std::optional<Size> sizeOf(const std::vector<int64_t> &sides) {
    return sides.empty() ? std::nullopt : std::optional(Size{sides.front(), sides.back()});
  }

  Error readGeometry() {
    for (const auto *option : {&size, &resize, &crop, &letterbox})
      if ((*option)->size() > 2 || llvm::any_of(**option, [](int64_t side) { return side < 1 || side > maxSide; }))
        return failAt(option->location(),
                      option->name() + " takes a height and a width from 1 to " + Twine(maxSide));
    if (!letterbox->empty() && (!resize->empty() || !crop->empty()))
      return failAt(letterbox.location(), "a letterbox takes the place of resize and crop");
    if (*antialias && *interpolation == "nearest")
      return failAt(antialias.location(), "antialias needs linear or cubic interpolation");
    geometry = {.resize = resize->size() == 2 ? sizeOf(*resize) : std::nullopt,
                .shorterSide = resize->size() == 1 ? std::optional(resize->front()) : std::nullopt,
                .crop = sizeOf(*crop),
                .letterbox = sizeOf(*letterbox),
                .fill = *fill,
                .interpolation = *interpolation,
                .antialias = *antialias};
    const auto beforeCrop = sizeOf(resize->empty() ? *size : *resize);
    if (geometry.crop && beforeCrop &&
        (geometry.crop->height > beforeCrop->height || geometry.crop->width > beforeCrop->width))
      return failAt(crop.location(), "the crop is larger than the picture that it is cut from");
    if (*boxes && geometry.isEmpty())
      return failAt(boxes.location(), "boxes need no mapping without resize, crop or letterbox");
    return Error::success();
  }

  Error readChannels() {
    const std::string text = StringRef(*channels).lower();
    auto isGrey = [](StringRef word) { return llvm::is_contained({"grey", "gray", "l"}, word); };
    auto [from, to] = StringRef(text).split("-to-");
    const bool comesGrey = isGrey(from);
    makesGrey = isGrey(to) && !comesGrey;
    if (comesGrey)
      from = "l";
    if (isGrey(to))
      to = comesGrey ? "l" : "rgb";
    channelOrder.clear();
    numGivenChannels = std::ssize(from);
    for (const char letter : to)
      if (comesGrey || from.count(letter) == 1)
        channelOrder.push_back(comesGrey ? 0 : static_cast<int64_t>(from.find(letter)));
    if (!text.empty() && (to.empty() || channelOrder.size() != to.size()))
      return failAt(channels.location(),
                    "expected the caller's channels and then the model's, such as BGR-to-RGB, but found " +
                        quote(*channels));
    return Error::success();
  }

  Error validate(const Registry &) override {
    auto isDivisor = [](double number) { return std::isfinite(number) && number != 0; };
    if (!isDivisor(*divide) || !llvm::all_of(*deviation, isDivisor))
      return failAt(isDivisor(*divide) ? deviation.location() : divide.location(),
                    "a divisor must be finite, and not 0");
    if (!llvm::all_of(*mean, [](double number) { return std::isfinite(number); }))
      return failAt(mean.location(), "the mean must be finite");
    if (const ElementType given = type->value_or(ElementType::Float); !isReal(given) && !isInteger(given))
      return failAt(type.location(), "a picture holds integers or floats, not " + nameOf(given));
    if (Error error = readGeometry())
      return error;
    return readChannels();
  }

  bool normalizes() const { return *divide != 1 || !mean->empty() || !deviation->empty(); }

  Expected<Value *> findPictureInput(const Model &model) const {
    if (const std::optional<Name> &name = *input)
      return findInput(model, *name);
    auto candidates = filterToVector(model.graph().inputs(), [](Value *each) { return !each->isInitializer(); });
    if (candidates.size() > 1)
      llvm::erase_if(candidates, [](Value *each) { return each->statedType().rank() != 4; });
    if (candidates.size() != 1)
      return fail("say with the option input which input takes pictures");
    return candidates.front();
  }

  Expected<std::string> layoutOf(const Picture &picture) const {
    const std::string subject = quote(picture.input->name()) + " is " + picture.type.str();
    const int64_t rank = picture.type.rank();
    if (!isReal(picture.type.elementType()) && !isInteger(picture.type.elementType()))
      return fail(subject + ", which is no picture");
    if (*modelLayout != "auto")
      return rank == std::ssize(*modelLayout)
                 ? Expected<std::string>((*modelLayout).str())
                 : failAt(modelLayout.location(), subject + ", so it is not " + *modelLayout);
    if (rank != 3 && rank != 4)
      return fail(subject + ", but a picture has 3 or 4 axes");
    const bool mayBeFirst = isChannelCount(picture.type.dim(-3)), mayBeLast = isChannelCount(picture.type.dim(-1));
    const bool feedsConv = llvm::any_of(
        picture.input->uses(), [](const Use &use) { return use.user() && use.user()->opType() == "Conv"; });
    if (mayBeFirst == mayBeLast && !feedsConv)
      return fail(subject + ", which does not show where the channels are", "say it with model-layout");
    return StringRef(mayBeFirst || feedsConv ? "NCHW" : "NHWC").take_back(rank).str();
  }

  Error checkFit(const Picture &picture) const {
    const std::string subject = quote(picture.input->name()) + " is " + picture.type.str();
    const Dim count = picture.dim('C');
    for (const auto *option : {&mean, &deviation})
      if ((*option)->size() > 1 && provablyDifferent(count, std::ssize(**option)))
        return failAt(option->location(),
                      subject + ", but " + option->name() + " has " + Twine((*option)->size()) + " numbers");
    if (mean->size() > 1 && deviation->size() > 1 && mean->size() != deviation->size())
      return failAt(deviation.location(), "mean and std have different lengths");
    if (const int64_t made = makesGrey ? 1 : std::ssize(channelOrder); made != 0 && provablyDifferent(count, made))
      return failAt(channels.location(), subject + ", but " + *channels + " gives " + Twine(made) + " channels");
    if (normalizes() && !isReal(picture.type.elementType()))
      return fail(subject + ", so it cannot take what divide, mean and std give");
    if (isReal(type->value_or(picture.type.elementType())) && !isReal(picture.type.elementType()))
      return failAt(type.location(), subject + ", so it cannot take floats");
    if (const ElementType wanted = picture.type.elementType(), given = type->value_or(wanted);
        isInteger(wanted) && wraps(given, wanted))
      return failAt(type.location(), subject + ", in which the levels of " + nameOf(given) + " would wrap around",
                    "preprocess the model before it is quantized");
    if (picture.givenLayout.size() == 3 && provablyDifferent(picture.dim('N'), 1))
      return failAt(layout.location(), subject + ", so it cannot take a single picture");
    const std::optional<Size> result = geometry.isEmpty() ? sizeOf(*size) : geometry.finalSize();
    if (result &&
        (provablyDifferent(picture.dim('H'), result->height) || provablyDifferent(picture.dim('W'), result->width)))
      return fail(
          subject + ", but the pictures would be " + Twine(result->height) + " by " + Twine(result->width),
          "resize, crop or letterbox them to the model's size, or give the model another with --input-shape");
    if (!result && geometry.shorterSide && (picture.dim('H').isConstant() || picture.dim('W').isConstant()))
      return failAt(resize.location(), subject + ", but one number sets only the shorter side",
                    "add a crop, or give a height and a width");
    return Error::success();
  }

  Dim givenDim(const Picture &picture, char axis) const {
    if (axis == 'C' && !channelOrder.empty())
      return numGivenChannels;
    if (axis == 'N' || axis == 'C')
      return picture.dim(axis);
    if (!size->empty())
      return axis == 'H' ? size->front() : size->back();
    return geometry.isEmpty() ? picture.dim(axis)
                              : Dim::named(picture.input->name().str() + (axis == 'H' ? "_height" : "_width"));
  }

  Expected<Picture> describePicture(PassContext &context) const {
    auto found = findPictureInput(context.model());
    if (!found)
      return found.takeError();
    Picture picture = {*found,
                       bestType((*found)->statedType(), context.shapes().typeOf(*found), {.nameless = true})};
    if (picture.input->isInitializer() || picture.input->isOutput() || !picture.input->isUsed())
      return fail(quote(picture.input->name()) + " has a default, is an output too, or is not read");
    if (Error error = layoutOf(picture).moveInto(picture.modelLayout))
      return error;
    picture.givenLayout = *layout == "same" ? picture.modelLayout : (*layout).str();
    if (Error error = checkFit(picture))
      return error;
    picture.givenType =
        Type::tensor(type->value_or(picture.type.elementType()),
                     llvm::map_to_vector(picture.givenLayout, [&](char axis) { return givenDim(picture, axis); }));
    return picture;
  }

  /// `order` gives the place of each of the model's channels in `x`; it is empty if they are in order.
  Term normalized(const Term &x, int64_t channelAxis, ArrayRef<int64_t> order) const {
    auto perChannel = [&](const std::vector<double> &numbers, function_ref<double(double)> change) {
      std::vector<double> placed(numbers.size());
      for (auto [index, number] : llvm::enumerate(numbers))
        placed[order.empty() || numbers.size() == 1 ? index : order[index]] = change(number);
      Integers dims(numbers.size() == 1 ? 0 : x.rank() - channelAxis, 1);
      if (!dims.empty())
        dims[0] = std::ssize(numbers);
      return x.numbers(dims, placed);
    };
    const Term centred = mean->empty() ? x : x - perChannel(*mean, [&](double each) { return each * *divide; });
    if (deviation->empty())
      return centred * (1 / *divide);
    return centred * perChannel(*deviation, [&](double each) { return 1 / (each * *divide); });
  }

  /// With the weights of ITU-R BT.601, as in OpenCV and Pillow.
  static Term greyOf(const Term &colours, int64_t channelAxis) {
    Integers dims(colours.rank() - channelAxis, 1);
    dims[0] = 3;
    return (colours * colours.numbers(dims, {0.299, 0.587, 0.114})).reduce("ReduceSum", channelAxis);
  }

  /// Returns what takes the place of the old input.
  Term prepare(const Picture &picture, Term x, std::optional<processing::Framing> &framing) const {
    const StringRef working = geometry.isEmpty() ? StringRef(picture.modelLayout) : "NCHW";
    const auto channelAxis = static_cast<int64_t>(working.find('C'));
    const ElementType wanted = picture.type.elementType();
    x = relaid(x, picture.givenLayout, working);
    const bool onlyReorders = !makesGrey && std::ranges::is_permutation(channelOrder, allAxes(numGivenChannels));
    if (!onlyReorders)
      x = x.gather(channelAxis, channelOrder);
    if (makesGrey)
      x = greyOf(x.cast(ElementType::Float), channelAxis);
    if (!geometry.isEmpty())
      x = framing.emplace(geometry, x.cast(ElementType::Float)).result();
    if (normalizes())
      x = normalized(x.cast(wanted == ElementType::Double ? wanted : ElementType::Float), channelAxis,
                     onlyReorders ? ArrayRef(channelOrder) : ArrayRef<int64_t>());
    if (isReal(x.element()) && !isReal(wanted))
      x = op("Round", x);
    x = x.cast(wanted);
    if (onlyReorders && !matchers::isIdentity(channelOrder))
      x = x.gather(channelAxis, channelOrder);
    return relaid(x, working.str(), picture.modelLayout);
  }

  Expected<std::optional<size_t>> findBoxes(PassContext &context) const {
    const std::optional<Name> &name = *boxes;
    if (!name)
      return std::nullopt;
    auto index = findOutput(context.model(), *name);
    if (!index)
      return index.takeError();
    const Type found = typeAsOutput(*context.model().graph().outputs()[*index], context.shapes());
    if (!isReal(found.elementType()) || !found.dim(-1).is(4))
      return failAt(name->location,
                    quote(name->text) + " is " + found.str() + ", but boxes are rows of four floats",
                    "postprocess makes them from a detector's head");
    return *index;
  }

  /// In ONNX's own keys, so that pictures can later be read as samples.
  void stateWhatCallersGive(Rewriter &rewriter) const {
    documentation::Notes notes = documentation::notesOf(&rewriter.model());
    auto state = [&](StringRef key, StringRef text) {
      std::erase_if(notes.metadata, [&](const auto &entry) { return entry.first == key; });
      if (!text.empty())
        notes.metadata.emplace_back(key, text);
    };
    if (normalizes()) {
      constexpr double leastOfLevels = 16, mostOfLevels = 256;
      double unit = *divide;
      for (const double number : llvm::concat<const double>(*mean, *deviation))
        unit = std::max(unit, *divide * number);
      if (unit > mostOfLevels || (unit > 1 && unit < leastOfLevels))
        state(samples::keyOfPixelRange, "");
      else
        state(samples::keyOfPixelRange, unit <= 1 ? samples::rangeOfShares : samples::rangeOfLevels);
    }
    if (const std::string order = StringRef(*channels).lower(); !order.empty())
      state(samples::keyOfPixelFormat, order.starts_with("bgr-") ? samples::formatBlueFirst : "");
    if (notes != documentation::notesOf(&rewriter.model()))
      rewriter.setDocumentation(&rewriter.model(), notes);
  }

  void build(const Picture &picture, std::optional<size_t> boxesOutput, Rewriter &rewriter,
             passes::Part &before) const {
    Graph &graph = rewriter.model().graph();
    const std::string name = picture.input->name().str();
    Ports inputs = portsOf(graph.inputs());
    Value &given = rewriter.addInput(name, picture.givenType);
    rewriter.setDocumentation(&given, documentation::notesOf(picture.input));
    inputs[llvm::find(graph.inputs(), picture.input) - graph.inputs().begin()].value = &given;
    rewriter.insertBefore(*graph.nodes().begin());
    std::optional<processing::Framing> framing;
    Value *prepared = prepare(picture, {rewriter, &given}, framing).value();
    rewriter.replace(*picture.input, *prepared);
    rewriter.setInterface(&inputs, nullptr);
    before.inputs[name] = prepared;
    stateWhatCallersGive(rewriter);
    if (!boxesOutput || !framing)
      return;
    Value *old = graph.outputs()[*boxesOutput];
    before.outputs[old->name().str()] = old;
    rewriter.setOutput(graph, *boxesOutput, *framing->boxesInPictures({rewriter, old}).value());
    for (auto [index, points] : llvm::enumerate(SmallVector<Value *>(graph.outputs())))
      if (points->name() == "keypoints" && rewriter.rankOf(points) == 3) {
        before.outputs["keypoints"] = points;
        rewriter.setOutput(graph, index, *framing->pointsInPictures({rewriter, points}).value());
      }
  }

  Error run(Model &model, PassContext &context) override {
    int64_t opset = geometry.isEmpty() ? opsetOfArithmetic : opsetOfGeometry;
    if (*antialias && !geometry.isEmpty())
      opset = opsetOfAntialias;
    if (Error error = requireKnownOpset(model))
      return error;
    if (Error error = requireOpset(context, opset, opset == opsetOfAntialias ? "antialias" : "preparing pictures"))
      return error;
    auto picture = describePicture(context);
    if (!picture)
      return picture.takeError();
    auto boxesOutput = findBoxes(context);
    if (!boxesOutput)
      return boxesOutput.takeError();
    geometry.holdsBytes = picture->givenType.elementType() == ElementType::UInt8;
    return context.redefine([&]() -> Expected<passes::Parts> {
      passes::Parts parts(1);
      if (Error error = buildOrFail(context, info.name,
                                    [&](Rewriter &rewriter) { build(*picture, *boxesOutput, rewriter, parts[0]); }))
        return error;
      return parts;
    });
  }
};

} // namespace

void registerPreprocess(Registry &registry) { registry.addPass<Preprocess>(); }

} // namespace onnxopt
