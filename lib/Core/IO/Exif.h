// The tag with which cameras say that a picture is stored on its side.
#pragma once

#include "IO/Images.h"

namespace onnxopt {

/// The EXIF data in a JPEG file; empty if there is none.
StringRef exifOfJpeg(StringRef file);
/// The photo as the data says that it is to be shown.
Photo upright(Photo stored, StringRef exif);

} // namespace onnxopt
