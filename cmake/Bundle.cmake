# Runs at install time. Copies the libraries that the tools need from the dependencies' folder, with the licence of
# each, which conda keeps with the package that holds the file. The C library and its kin stay the system's.
set(CMAKE_GET_RUNTIME_DEPENDENCIES_PLATFORM linux+elf)
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} ${test_tools} RESOLVED_DEPENDENCIES_VAR found
  UNRESOLVED_DEPENDENCIES_VAR unresolved CONFLICTING_DEPENDENCIES_PREFIX conflicting
  PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread)\\.so.*)$")

set(root $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})
file(MAKE_DIRECTORY ${root}/lib/onnx-opt ${root}/libexec/onnx-opt)
# These two are compiled in.
set(bundled ${llvm_library} signature_of_eigen3_matrix_library)
foreach(library IN LISTS found conflicting_FILENAMES)
  cmake_path(GET library FILENAME name)
  if(EXISTS ${dependency_dir}/${name})
    file(REAL_PATH ${dependency_dir}/${name} real)
    file(COPY_FILE ${real} ${root}/lib/onnx-opt/${name})
    list(APPEND bundled ${real})
  endif()
endforeach()
# ONNX Runtime comes from its Python package, and libonnx is built from source and linked statically.
file(COPY_FILE ${runtime} ${root}/lib/onnx-opt/libonnxruntime.so.1)
cmake_path(GET runtime PARENT_PATH runtime_dir)
file(COPY ${runtime_dir}/../LICENSE ${runtime_dir}/../ThirdPartyNotices.txt
  DESTINATION ${root}/share/onnx-opt/licenses/onnxruntime)
file(COPY ${dependency_dir}/../share/licenses/onnx/ DESTINATION ${root}/share/onnx-opt/licenses/libonnx)

foreach(tool IN LISTS test_tools)
  cmake_path(GET tool FILENAME name)
  file(COPY_FILE ${tool} ${root}/libexec/onnx-opt/${name})
  file(RPATH_SET FILE ${root}/libexec/onnx-opt/${name} NEW_RPATH $ORIGIN/../../lib/onnx-opt)
endforeach()

file(GLOB records ${dependency_dir}/../conda-meta/*.json)
foreach(record IN LISTS records)
  file(READ ${record} text)
  foreach(file IN LISTS bundled)
    cmake_path(GET file FILENAME name)
    string(FIND "${text}" "/${name}\"" position)
    if(position GREATER 0)
      string(JSON package GET "${text}" name)
      string(JSON unpacked GET "${text}" extracted_package_dir)
      set(licences ${unpacked}/info/licenses/)
      if(package MATCHES "^lib(gcc|stdcxx)")
        set(licences ${dependency_dir}/../share/licenses/gcc/)
      endif()
      file(COPY ${licences} DESTINATION ${root}/share/onnx-opt/licenses/${package})
      break()
    endif()
  endforeach()
endforeach()
