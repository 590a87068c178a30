// Finds a target's profile, and those that it extends.
#pragma once

#include "Target/Profile.h"
#include "onnxopt/Pass/Registry.h"

namespace onnxopt::targets {

/// `name` is that of a registered target, or else of a file. The files that are read are added to `files`.
Expected<std::shared_ptr<const Profile>> loadProfile(const Setting &name, const Registry &registry,
                                                     std::vector<std::string> &files);

} // namespace onnxopt::targets
