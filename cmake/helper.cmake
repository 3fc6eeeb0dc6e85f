# The helper programs, in which Assimp and Draco read files that may crash or hang them. The library
# looks for them beside itself or the program, and in libexec/hullwright: see src/import/helper.c.
include_guard()

set(HULLWRIGHT_HELPER_DESTINATION libexec/hullwright CACHE STRING
    "Where the helper programs are installed; a wheel puts them beside the library")

pkg_check_modules(draco REQUIRED IMPORTED_TARGET draco)
pkg_check_modules(assimp REQUIRED IMPORTED_TARGET assimp)

add_executable(hullwright-assimp src/helper/assimp.c src/helper/ply.c src/helper/serve.c)
target_link_libraries(hullwright-assimp PRIVATE PkgConfig::assimp m)
add_executable(hullwright-draco src/helper/draco.cpp src/helper/serve.c)
target_link_libraries(hullwright-draco PRIVATE PkgConfig::draco)

foreach(helper hullwright-assimp hullwright-draco)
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
set_source_files_properties(src/import/helper.c PROPERTIES
                            COMPILE_DEFINITIONS HW_HELPER_FOLDER="${helper_folder}")
