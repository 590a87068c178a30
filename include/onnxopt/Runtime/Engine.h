// ONNX Runtime, as folding, calibration and checks use it.
#pragma once

#include <memory>

namespace onnxopt::runtime {

/// The runtime runs in a worker process, so that nothing in a model can crash it in yours. An engine starts its
/// worker when it is first needed, which takes some 30 ms, and ends it when it is destroyed.
///
/// Each run makes an engine of its own unless it is given one. A program that works on many models can save the
/// starts by giving all its runs the same. An engine serves one thread at a time.
class Engine;

std::shared_ptr<Engine> makeEngine();

} // namespace onnxopt::runtime
