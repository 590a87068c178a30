# zlib as a static library. Its own build needs files for Windows that Debian's source lacks.
cmake_minimum_required(VERSION 3.25)
project(zlib LANGUAGES C)

file(GLOB sources ${SOURCE}/*.c)
list(FILTER sources EXCLUDE REGEX "/gz[a-z]*.c$")
add_library(z STATIC ${sources})
install(TARGETS z)
install(FILES ${SOURCE}/zlib.h ${SOURCE}/zconf.h TYPE INCLUDE)
