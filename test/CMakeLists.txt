find_package(GTest CONFIG REQUIRED)
find_program(LIT_FILECHECK FileCheck HINTS ${LLVM_INSTALL_PREFIX}/libexec/llvm ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_program(LIT lit REQUIRED)
find_program(PYTEST pytest REQUIRED)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS *Test.cpp)
add_executable(unit-tests ${unit_sources})
onnxopt_compile_by_folder(unit-tests)
target_include_directories(unit-tests PRIVATE tools ${PROJECT_SOURCE_DIR}/lib/Core)
target_link_libraries(unit-tests PRIVATE OnnxOpt::Driver GTest::gtest_main)
if(LINUX)
  # GoogleTest may need a newer C++ library than the system's, which then lies beside it.
  target_link_options(unit-tests PRIVATE LINKER:--allow-shlib-undefined LINKER:-rpath,$<TARGET_FILE_DIR:GTest::gtest>)
endif()
target_compile_options(unit-tests PRIVATE -O0)
target_precompile_headers(unit-tests PRIVATE <gtest/gtest.h> <onnxopt/Plugin.h>)

foreach(plugin Clashing Detours FromTheFuture Probe Rows Unsound)
  onnxopt_add_plugin(${plugin} plugins/Inputs/${plugin}.cpp)
endforeach()

# They were written against the headers of LLVM 22, which that release came with.
if(LLVM_VERSION_MAJOR GREATER_EQUAL 22)
  foreach(plugin CoordConv MyPlugin NormalFloat4 OrtFusions QuickGelu)
    onnxopt_add_plugin(Released${plugin} releases/1.1/plugins/${plugin}.cpp)
  endforeach()
endif()

add_executable(print-table tools/PrintTable.cpp)
target_link_libraries(print-table PRIVATE OnnxOpt::Core)

add_library(TwiceKernel MODULE plugins/Inputs/TwiceKernel.cpp)
target_include_directories(TwiceKernel SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
if(ONNXOPT_SANITIZE)
  # The worker loads it, and is built without the sanitizers.
  target_compile_options(TwiceKernel PRIVATE -fno-sanitize=all)
  target_link_options(TwiceKernel PRIVATE -fno-sanitize=all)
endif()
add_subdirectory(fuzz)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME unit COMMAND unit-tests)
add_test(NAME lit COMMAND ${LIT} --verbose ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME pytest COMMAND ${PYTEST} --ignore=${CMAKE_CURRENT_SOURCE_DIR}/python ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(pytest PROPERTIES ENVIRONMENT ONNXOPT_BUILD=${PROJECT_BINARY_DIR})
