// Turns the flags into a request for the driver.
#pragma once

#include "Flags.h"

namespace onnxopt::tool {

Expected<driver::Request> requestOf(const Flags &flags);

} // namespace onnxopt::tool
