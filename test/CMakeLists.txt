find_package(GTest CONFIG REQUIRED)
find_program(FILECHECK FileCheck HINTS ${LLVM_INSTALL_PREFIX}/libexec/llvm ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_program(LIT lit REQUIRED)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit-tests ${unit_sources})
target_include_directories(unit-tests PRIVATE unit ${PROJECT_SOURCE_DIR}/lib/Core)
target_link_libraries(unit-tests PRIVATE OnnxOpt::Driver GTest::gtest_main)
# GoogleTest needs the new C++ library that lies beside it.
target_link_options(unit-tests PRIVATE LINKER:--allow-shlib-undefined LINKER:-rpath,${dependency_dir})
target_compile_options(unit-tests PRIVATE -O0)
target_precompile_headers(unit-tests PRIVATE <gtest/gtest.h> <onnxopt/Plugin.h>)

foreach(plugin Clashing FromTheFuture Probe Rows)
  onnxopt_add_plugin(${plugin} plugins/${plugin}.cpp)
endforeach()

foreach(plugin CoordConv MyPlugin OrtFusions Probe QuickGelu)
  onnxopt_add_plugin(Release1${plugin} releases/1.0/plugins/${plugin}.cpp)
endforeach()
add_executable(release-1-program releases/1.0/Program.cpp)
target_link_libraries(release-1-program PRIVATE OnnxOpt::Passes)

add_executable(print-table tools/PrintTable.cpp)
target_link_libraries(print-table PRIVATE OnnxOpt::Core)

add_library(TwiceKernel MODULE plugins/TwiceKernel.cpp)
target_include_directories(TwiceKernel SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
if(ONNXOPT_SANITIZE)
  # The worker loads it, and is built without the sanitizers.
  target_compile_options(TwiceKernel PRIVATE -fno-sanitize=all)
  target_link_options(TwiceKernel PRIVATE -fno-sanitize=all)
endif()
add_subdirectory(fuzz)

configure_file(lit/lit.site.cfg.py.in lit/lit.site.cfg.py @ONLY)
add_test(NAME unit COMMAND unit-tests)
add_test(NAME lit COMMAND ${LIT} --verbose ${CMAKE_CURRENT_BINARY_DIR}/lit)
