# The module onnx_opt._core. nanobind's own runtime is the package nanobind-backend, which lets one build of ours
# serve every Python from 3.10 on.
set(Python_ROOT_DIR ${environment})
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(python-module BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(python-module PRIVATE OnnxOptCommand)
target_precompile_headers(python-module PRIVATE <nanobind/nanobind.h> <onnxopt/Plugin.h>)
set_target_properties(python-module PROPERTIES OUTPUT_NAME _core INSTALL_RPATH $ORIGIN/prefix/lib/onnx-opt)

# It lies beside the prefix in the wheel, and the archive goes without it.
install(TARGETS python-module DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
