# The helper programs, in which Assimp, Draco and stb_image read files that may crash or hang them. The
# library looks for them beside itself or the program, and in libexec/hullwright: see src/base/helper.c.
include_guard()

set(HULLWRIGHT_HELPER_DESTINATION libexec/hullwright CACHE STRING
    "Where the helper programs are installed; a wheel puts them beside the library")

pkg_check_modules(draco REQUIRED IMPORTED_TARGET draco)
pkg_check_modules(assimp REQUIRED IMPORTED_TARGET assimp)

pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)

add_executable(hullwright-image src/helper/image.c src/helper/serve.c)
target_link_libraries(hullwright-image PRIVATE PkgConfig::stb)
add_executable(hullwright-assimp src/helper/assimp.c src/helper/ply.c src/helper/serve.c)
target_link_libraries(hullwright-assimp PRIVATE PkgConfig::assimp m)
add_executable(hullwright-draco src/helper/draco.cpp src/helper/serve.c)
target_link_libraries(hullwright-draco PRIVATE PkgConfig::draco)

set(helper_programs hullwright-assimp hullwright-draco hullwright-image)
foreach(helper ${helper_programs})
  target_include_directories(${helper} PRIVATE src)
  if(HULLWRIGHT_SANITIZE)
    # A helper caps its address space, far below what a sanitizer reserves.
    target_compile_options(${helper} PRIVATE -fno-sanitize=all)
    target_link_options(${helper} PRIVATE -fno-sanitize=all)
  endif()
  add_dependencies(hullwright_static ${helper})
  add_dependencies(hullwright_shared ${helper})
  install(TARGETS ${helper} DESTINATION ${HULLWRIGHT_HELPER_DESTINATION})
endforeach()

# A program that links the static library may be anywhere, so it needs an absolute path.
if(HULLWRIGHT_DEVELOPER)
  set(helper_folder ${CMAKE_CURRENT_BINARY_DIR})
else()
  set(helper_folder ${CMAKE_INSTALL_PREFIX}/${HULLWRIGHT_HELPER_DESTINATION})
endif()
set_source_files_properties(src/base/helper.c PROPERTIES
                            COMPILE_DEFINITIONS HW_HELPER_FOLDER="${helper_folder}")

# meshoptimizer is loaded on demand too, but in the library's own process, by the name that the
# linker would have recorded.
execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${meshoptimizer_library} OUTPUT_VARIABLE elf_headers)
if(elf_headers MATCHES "SONAME +([^\n]+)")
  set(meshoptimizer_name ${CMAKE_MATCH_1})
else()
  set(meshoptimizer_name ${meshoptimizer_library})
endif()
set_source_files_properties(src/import/gltf/meshopt.c PROPERTIES
                            COMPILE_DEFINITIONS HW_MESHOPTIMIZER="${meshoptimizer_name}")
target_link_libraries(hullwright_dependencies INTERFACE ${CMAKE_DL_LIBS})
