// How much the noise of each layer harms the outputs.
#pragma once

#include "Compression/Choose/Judge.h"
#include "Compression/Emit/Plan.h"
#include "Compression/Round/Calibration.h"

namespace onnxopt::compression {

/// For each weight of the plan, the loss for each unit of an encoding's noise. It is measured by running the float
/// model on a few of the samples, with one weight at a time rounded in its coarsest encoding.
Expected<std::vector<double>> measureSensitivities(const Plan &plan, const Calibration &calibration,
                                                   samples::Source &source, const metrics::Limits &budget,
                                                   PassContext &context);

} // namespace onnxopt::compression
