// Reads files of tensors and pictures as the inputs of a model.
#pragma once

#include "Analysis/InputSizes.h"
#include "onnxopt/Samples/Samples.h"

namespace onnxopt {

class InputReader {
public:
  explicit InputReader(const Model &model);

  /// By its name now, or else by the name that it had in the model as it was loaded.
  Expected<const Value *> inputNamed(StringRef name) const;
  /// Fails unless just one input has no default.
  Expected<const Value *> soleInput() const;
  /// The inputs that have no default.
  ArrayRef<const Value *> required() const { return withoutDefault; }

  /// Adds what a file holds to `feed`. A file of one tensor or picture is for `input`. If that is null, the file or
  /// the model must settle which it is for. Arrays of a .npz file that name no input are passed over. Errors name
  /// the file.
  Error read(StringRef path, const Value *input, Feed &feed);
  /// The same for a tensor that is in memory. NumPy's default types are wider than most models', so a tensor of
  /// floats or of integers gets the width that the input has.
  Error add(const Value &input, Tensor tensor, Feed &feed) const;
  /// The same for a whole sample, by the names of inputs.
  Error addAll(const Feed &sample, Feed &feed);
  /// Fails if `feed` lacks an input. It is of the last file that was read.
  Error checkComplete(const Feed &feed) const;

  /// The arrays that the last file had beside the inputs.
  std::vector<std::string> passedOver;
  samples::FolderOptions pictures;

private:
  const Value *find(StringRef name) const;

  Error readArchive(StringRef path, Feed &feed);
  Error readTensor(StringRef path, const Value *input, Feed &feed) const;
  Error readPicture(StringRef path, const Value *input, Feed &feed);

  const Model &model;
  std::vector<const Value *> withoutDefault;
  std::optional<InputSizes> sizes; ///< Made for the first picture.
};

} // namespace onnxopt
