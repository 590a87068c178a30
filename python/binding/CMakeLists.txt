# The module onnx_opt._core. nanobind's own runtime is the package nanobind-backend, which lets one build of ours
# serve every Python from 3.10 on.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(python-module BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS ${sources})
onnxopt_compile_by_folder(python-module)
target_link_libraries(python-module PRIVATE OnnxOptCommand)
set_target_properties(python-module PROPERTIES OUTPUT_NAME _core INSTALL_RPATH ${origin}/prefix/${private_dir})

# It lies beside the prefix in the wheel, and the archive goes without it.
install(TARGETS python-module DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
