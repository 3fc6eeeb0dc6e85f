# The libFuzzer targets. fuzz/run.py configures, builds and runs them.
if(NOT CMAKE_C_COMPILER_ID MATCHES Clang)
  message(FATAL_ERROR "The fuzz targets need clang")
endif()
# Loops over an empty array add zero to a null pointer, which GCC and Clang define.
target_compile_options(hullwright_objects PRIVATE -fsanitize=fuzzer-no-link
                       -fno-sanitize=pointer-overflow)

# Further arguments are definitions.
function(add_fuzzer name source)
  add_executable(fuzz_${name} ${source} harness.c)
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(fuzz_${name} PRIVATE ${ARGN})
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE hullwright_static hullwright_dependencies)
endfunction()

foreach(extension obj stl gltf usda usdc usdz urdf)
  add_fuzzer(${extension} scene.c INPUT_NAME="input.${extension}")
endforeach()
add_fuzzer(material scene.c INPUT_NAME="input.usda" DRAW)
add_fuzzer(cache cache.c)
add_fuzzer(geometry geometry.c)
add_fuzzer(image image.c)
