# How our own C++ is compiled.
if(MSVC)
  message(FATAL_ERROR "onnx-opt needs GCC or Clang; on Windows, those of MinGW-w64")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A change inside the library is no reason to link its users again.
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_compile_options(-Wall -Wextra $<$<BOOL:${ONNXOPT_WERROR}>:-Werror>)
# A fused multiply-add rounds once, so a fold would give other bits on a processor that has one.
add_compile_options(-ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # For the loops over weights. Clang does this unasked.
  add_compile_options(-ftree-vectorize)
else()
  # So that a compiler cache can keep precompiled headers.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
  # libstdc++ asks for the unrolling of loops that cannot be unrolled.
  add_compile_options(-Wno-pass-failed)
endif()
if(LINUX)
  # `char` is unsigned on ARM.
  add_compile_options(-fsigned-char -fno-semantic-interposition)
elseif(WIN32)
  add_compile_options(-Wa,-mbig-obj)
  add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN _WIN32_WINNT=0x0A00)
  # As much as Linux gives. The limits on nesting count on it.
  add_link_options(LINKER:--stack,8388608)
endif()

if(ONNXOPT_SANITIZE)
  # The vptr check needs type information that LLVM's classes lack.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  # The tests take longer to build than to run, so only a fuzzer is worth optimizing.
  if(ONNXOPT_FUZZ)
    list(APPEND sanitizers -fsanitize=fuzzer-no-link -O1)
  else()
    list(APPEND sanitizers -O0)
  endif()
  add_compile_options(${sanitizers} -gline-tables-only)
  add_link_options(${sanitizers})
elseif(NOT ONNXOPT_LTO)
  # For the code in which no run spends its time. It compiles sooner.
  set(cold_code $<$<CONFIG:Release>:-Oz>)
endif()

# Compiles the target's files as one for each folder, so that their templates are instantiated once. Two files of a
# folder therefore cannot give one name to different things.
function(onnxopt_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${ONNXOPT_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC takes a file that is included for a header, whose classes must have no members of a private type.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Writes the file `source` as a string literal into `output`, in the current build folder.
function(onnxopt_embed source output)
  cmake_path(ABSOLUTE_PATH source)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT "R\"embedded(@text@)embedded\"\n")
endfunction()
