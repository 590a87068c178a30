// Tensors that the user supplies.
#include "IO/NumPy.h"
#include "IO/Safetensors.h"
#include "IR/Encoding/TensorReader.h"
#include "IR/Encoding/Wire.h"
#include "IR/TensorData.h"
#include "onnxopt/IO/ModelIO.h"

namespace onnxopt {

Expected<Feed> loadTensors(StringRef path) {
  auto file = Buffer::open(path);
  if (!file)
    return inContext(file.takeError(), path, "cannot read: ");
  Feed feed;
  if (path.ends_with_insensitive(".safetensors")) {
    if (Error error = readSafetensors(*file).moveInto(feed))
      return inContext(std::move(error), path);
    return feed;
  }
  if (path.ends_with_insensitive(".npz") || path.ends_with_insensitive(".npy")) {
    if (Error error = path.ends_with_insensitive(".npz")
                          ? readNpz(path, [](StringRef) { return true; }).moveInto(feed)
                          : readNpy((*file)->bytes()).moveInto(feed[""]))
      return inContext(std::move(error), path);
    return feed;
  }
  try {
    const Tensor tensor = TensorReader(*file, path).read((*file)->bytes());
    if (tensor.isReadable())
      return Feed{{tensor.data().form.name, tensor}};
  } catch (const wire::BadModel &bad) {
    return failAt(path, bad.what());
  } catch (const wire::BadEncoding &) {
    return failAt(path, "this is no .npy, .npz, .safetensors or ONNX tensor file");
  }
  return failAt(path, "the tensor's element type is unknown");
}

} // namespace onnxopt
