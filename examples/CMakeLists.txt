# Builds the C example against an installed Hullwright.
cmake_minimum_required(VERSION 3.18)
project(convert LANGUAGES C)

find_package(hullwright 0.1 REQUIRED)

set(LINKAGE shared CACHE STRING "shared or static")
add_executable(convert convert.c)
target_link_libraries(convert PRIVATE hullwright::${LINKAGE})
