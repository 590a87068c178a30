cmake_minimum_required(VERSION 3.25)
project(xxhash LANGUAGES C)

add_library(xxhash STATIC ${SOURCE}/xxhash.c)
install(TARGETS xxhash)
install(FILES ${SOURCE}/xxhash.h TYPE INCLUDE)
