// The dataclass Request of the package's Python half, as the driver's request.
#pragma once

#include "Handles.h"

#include "onnxopt/Driver/Run.h"

namespace onnxopt::python {

/// Asks a `_samples.Samples` for each sample when the library needs it. What can be read only once is held in
/// tensors instead, of which the larger spill to disk.
class CalledSamples final : public samples::Source {
public:
  explicit CalledSamples(const nb::object &given);

  size_t size() const override { return count; }
  std::string nameOf(size_t index) const override { return "sample " + std::to_string(index); }
  Expected<Feed> read(size_t index) override;

  /// The first exception that Python has raised, which made the read fail.
  std::optional<nb::python_error> raised;

private:
  SharedObject samples;
  std::vector<Feed> held;
  size_t count;
};

/// Puts the entries of the lists in `given` before those that `request` has, and sets what else it gives.
void addTo(driver::Request &request, nb::handle given);

} // namespace onnxopt::python
