# The module onnx_opt._core. nanobind's own runtime is the package nanobind-backend, which lets one build of ours
# serve every Python from 3.10 on.
if(WIN32)
  # There that package serves only Visual C++. So the runtime is linked in, for this release of Python alone.
  set(runtime NB_STATIC)
else()
  set(runtime BACKEND_MODULE nanobind_backend)
  set(stable_abi Development.SABIModule)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${stable_abi})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(python-module ${runtime} NB_SUPPRESS_WARNINGS ${sources})
onnxopt_compile_by_folder(python-module)
target_link_libraries(python-module PRIVATE OnnxOptCommand)
set_target_properties(python-module PROPERTIES OUTPUT_NAME _core INSTALL_RPATH ${origin}/prefix/${private_dir})
if(WIN32)
  set_target_properties(python-module PROPERTIES SUFFIX .pyd)
endif()

# It lies beside the prefix in the wheel, and the archive goes without it.
install(TARGETS python-module DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
