cmake_minimum_required(VERSION 3.18)
project(hullwright VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "USD scenes and mesh files to simulation-ready assets")

option(HULLWRIGHT_DEVELOPER "Treat warnings as errors, and build the tests" OFF)
option(HULLWRIGHT_TESTS "Build the tests" ${HULLWRIGHT_DEVELOPER})
option(HULLWRIGHT_FUZZ "Build the libFuzzer targets (clang)" OFF)
set(HULLWRIGHT_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -ftree-vectorize")
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Without contraction, every processor and SIMD level rounds alike.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math -fno-semantic-interposition
                    -Wall -Wextra -Wshadow -Wvla -Wno-psabi -Wno-missing-field-initializers
                    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>
                    $<$<C_COMPILER_ID:GNU>:-Wno-clobbered>)
add_compile_definitions(_GNU_SOURCE)
if(HULLWRIGHT_DEVELOPER)
  add_compile_options(-Werror -g1)
endif()
if(HULLWRIGHT_SANITIZE)
  add_compile_options(-O1 -fsanitize=${HULLWRIGHT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HULLWRIGHT_SANITIZE})
  add_compile_definitions(HW_SANITIZED)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli(/batch)?|helper)/[^/]*$")
add_library(hullwright_objects OBJECT ${library_sources})
target_include_directories(hullwright_objects PRIVATE include src)
target_link_libraries(hullwright_objects PRIVATE hullwright_dependencies)

foreach(kind static shared)
  string(TOUPPER ${kind} linkage)
  add_library(hullwright_${kind} ${linkage} $<TARGET_OBJECTS:hullwright_objects>)
  target_include_directories(hullwright_${kind} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(hullwright_${kind} PRIVATE $<BUILD_INTERFACE:hullwright_dependencies>)
  set_target_properties(hullwright_${kind} PROPERTIES OUTPUT_NAME hullwright EXPORT_NAME ${kind})
endforeach()
set_target_properties(hullwright_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_link_options(hullwright_shared PRIVATE LINKER:--no-undefined)

include(cmake/helper.cmake)

file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(hullwright ${program_sources} $<TARGET_OBJECTS:hullwright_objects>)
target_include_directories(hullwright PRIVATE include src/cli)
target_link_libraries(hullwright PRIVATE hullwright_program_dependencies)
add_dependencies(hullwright ${helper_programs})

# What users run, without the tests.
add_custom_target(products DEPENDS hullwright hullwright_static hullwright_shared)

include(cmake/install.cmake)
include(cmake/python.cmake)

if(HULLWRIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(HULLWRIGHT_FUZZ)
  add_subdirectory(fuzz)
endif()
