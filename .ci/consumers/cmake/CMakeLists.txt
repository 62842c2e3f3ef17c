cmake_minimum_required(VERSION 3.18)
project(consumer C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(STF REQUIRED IMPORTED_TARGET stf)

add_executable(axpy axpy.c)
target_link_libraries(axpy PRIVATE PkgConfig::STF)
