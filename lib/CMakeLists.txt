# What a plugin sees. Each part is compiled against this, and names what more it may include.
add_library(OnnxOptHeaders INTERFACE)
target_include_directories(OnnxOptHeaders INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(OnnxOptHeaders SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})

# The calls of the operating system lie in a folder of Core/Support.
if(WIN32)
  set(system Windows)
else()
  set(system Posix)
endif()

foreach(part Core Worker Numerics Passes Check Report Verify Driver)
  add_subdirectory(${part})
endforeach()

# All parts are one library, since each further one would add to the time that the tool takes to start. It holds all
# of LLVM Support, so that the tool and plugins share one copy without loading libLLVM.
add_library(OnnxOptCore SHARED)
add_library(OnnxOpt::Core ALIAS OnnxOptCore)
add_dependencies(OnnxOptCore onnx-opt-worker)
target_compile_features(OnnxOptCore PUBLIC cxx_std_20)
target_include_directories(OnnxOptCore PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(OnnxOptCore SYSTEM PUBLIC $<BUILD_INTERFACE:${LLVM_INCLUDE_DIRS}>)
foreach(part CoreParts Numerics PassParts Check Verify Report DriverParts)
  target_sources(OnnxOptCore PRIVATE $<TARGET_OBJECTS:OnnxOpt${part}>)
endforeach()
target_link_libraries(OnnxOptCore PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,LLVMSupport>
  ONNX::onnx Png TurboJpeg XxHash YamlCpp Zlib $<TARGET_NAME_IF_EXISTS:OnnxOptAvx2> Threads::Threads ${CMAKE_DL_LIBS})
if(APPLE)
  target_link_options(OnnxOptCore PRIVATE LINKER:-dead_strip
    "LINKER:-exported_symbol,*7onnxopt*,-exported_symbol,*4llvm*,-exported_symbol,_LLVM*")
elseif(WIN32)
  # Each import names its library there, so nothing can clash with a host's symbols.
  target_link_options(OnnxOptCore PRIVATE LINKER:--export-all-symbols)
else()
  target_link_options(OnnxOptCore PRIVATE LINKER:--gc-sections LINKER:-Bsymbolic-functions LINKER:--as-needed
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map
    $<$<NOT:$<BOOL:${ONNXOPT_SANITIZE}>>:LINKER:--no-undefined>)
  set_target_properties(OnnxOptCore PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
endif()

# Passes reach the IR through small functions, which only the linker can inline.
if(ONNXOPT_LTO)
  set_target_properties(OnnxOptCore OnnxOptCoreParts OnnxOptPassParts OnnxOptCheck
    PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  foreach(part OnnxOptCoreParts OnnxOptPassParts)
    target_compile_options(${part} PRIVATE -O3 -fno-plt)
  endforeach()
  # Otherwise the linker takes these functions from libonnx, which is not optimized.
  file(CONFIGURE OUTPUT Strings.cpp CONTENT "#include <string>\ntemplate class std::basic_string<char>;\n")
  target_sources(OnnxOptCore PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/Strings.cpp)
endif()

# Other names for it, by which programs say what they use.
foreach(name Passes Driver)
  add_library(OnnxOpt${name} INTERFACE)
  add_library(OnnxOpt::${name} ALIAS OnnxOpt${name})
  target_link_libraries(OnnxOpt${name} INTERFACE OnnxOptCore)
endforeach()

# For our own tools, which also use the private headers.
add_library(OnnxOptInternal INTERFACE)
target_include_directories(OnnxOptInternal INTERFACE . Core)
target_compile_definitions(OnnxOptInternal INTERFACE ONNXOPT_VERSION="${PROJECT_VERSION}")
target_link_libraries(OnnxOptInternal INTERFACE OnnxOptCore)
