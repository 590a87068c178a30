// Real inputs of a model, for calibration, checks and timings.
#pragma once

#include "onnxopt/IO/ModelIO.h"

namespace onnxopt::samples {

/// Gives one sample at a time, and keeps none.
class Source {
public:
  virtual ~Source() = default;
  virtual size_t size() const = 0;
  /// For messages, such as the path of its file.
  virtual std::string nameOf(size_t index) const = 0;
  /// A value for each input that needs one, in the input's element type. An error names the sample.
  virtual Expected<Feed> read(size_t index) = 0;
  /// Whether they are texts that a decoder has written itself, of which it can write more.
  virtual bool areSelfWritten() const { return false; }
};

/// At most `count` ascending positions, from all over `total` samples.
std::vector<size_t> spreadOver(size_t total, size_t count);

/// Some of the samples of another source.
class Subset final : public Source {
public:
  Subset(Source &all, std::vector<size_t> indices) : all(all), indices(std::move(indices)) {}
  /// At most `count`, from all over it.
  static Subset spreadOver(Source &all, size_t count) { return {all, samples::spreadOver(all.size(), count)}; }

  size_t size() const override { return indices.size(); }
  std::string nameOf(size_t index) const override { return all.nameOf(indices[index]); }
  Expected<Feed> read(size_t index) override { return all.read(indices[index]); }
  bool areSelfWritten() const override { return all.areSelfWritten(); }

private:
  Source &all;
  std::vector<size_t> indices;
};

/// The metadata in which ONNX lets a model state what its pictures are like.
inline constexpr StringRef keyOfPixelRange = "Image.NominalPixelRange", rangeOfLevels = "NominalRange_0_255",
                           rangeOfShares = "Normalized_0_1", rangeAroundZero = "Normalized_1_1";
inline constexpr StringRef keyOfPixelFormat = "Image.BitmapPixelFormat", formatBlueFirst = "Bgr8";

struct FolderOptions {
  /// The shape that a picture gets, by the name of its input. Otherwise it keeps its own size, or gets the nearest
  /// that the model takes.
  std::map<std::string, SmallVector<int64_t>> pictureShapes;
  /// A picture's floats run from 0 to 1. The mean is then taken off, and the rest divided by the deviation. Each is
  /// empty, or has one number, or one for each channel. If both are empty, the model's metadata may state the
  /// range.
  std::vector<double> pictureMean = {}, pictureDeviation = {};
  /// Whether a picture for an input of floats is an error if nothing states how it is normalized.
  bool needsNormalization = false;
};

/// Whether a file is of a kind that can be a sample, or a part of one.
bool mayBeSample(StringRef path);

/// The samples in a folder, in the order of their paths. They are of the first of these kinds that it has:
///
/// - `.npz` files, keyed by input name;
/// - folders with ONNX's `input_N.pb` files, such as `test_data_set_0`;
/// - `.npy` files, for a model with one input;
/// - folders with a file `NAME.npy` for each input;
/// - PNG and JPEG pictures, also in folders within it, for a model with one input.
///
/// The path may also be a file of text, for a decoder or an encoder that has a tokenizer.json beside it.
///
/// The model must live, and stay as it is, as long as the source is read.
Expected<std::unique_ptr<Source>> openFolder(StringRef path, const Model &model, const FolderOptions &options = {});

/// Samples that a program gives by the names of inputs, with the types and the leading axis that the model needs.
/// Tensors that name no input are passed over. The same holds for the model as above.
std::unique_ptr<Source> fitToModel(std::shared_ptr<Source> given, const Model &model);

/// Each text as the prompt of a decoder. A text has at least one token. `file` is where they come from, or empty if
/// the decoder has written them.
Expected<std::unique_ptr<Source>> ofPrompts(const Model &decoder, std::vector<std::vector<int64_t>> texts,
                                            StringRef file = "");

/// A value to watch: a tensor of floats, integers or bools, in the main graph or in a body within it.
struct Watch {
  Value *value;
  uint64_t bytes; ///< What the observer holds for it until `finish`.
};

class Observer {
public:
  /// Gets the position of a watch each time that its value is computed. It must not use the runtime itself.
  virtual void see(size_t position, const Tensor &tensor) = 0;
  /// All samples have gone by that value.
  virtual void finish(size_t position) = 0;
  virtual void progress(double /*share*/) {}

protected:
  ~Observer() = default;
};

/// Runs all samples through the first few layers of the main graph, then all through the next few, and so on. What
/// passes between them waits in temporary files. Memory therefore follows the largest node of the main graph, and
/// neither the depth of the model nor the number of samples.
Error watchInStages(const Model &model, Source &source, ArrayRef<Watch> watches, Observer &observer);

} // namespace onnxopt::samples
