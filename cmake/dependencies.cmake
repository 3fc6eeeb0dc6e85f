# The system libraries, as the target hullwright_dependencies, and again for the program as
# hullwright_program_dependencies.
find_package(PkgConfig)
find_package(Threads REQUIRED)

# Each is a pkg-config module and the Debian package that has it.
set(library_needs
    liblz4:liblz4-dev minizip:libminizip-dev libcrypto:libssl-dev libpcre2-8:libpcre2-dev
    jansson:libjansson-dev expat:libexpat1-dev libpng:libpng-dev libjpeg:libjpeg-dev
    zlib:zlib1g-dev)
set(other_needs assimp:libassimp-dev draco:libdraco-dev RapidJSON:rapidjson-dev stb:libstb-dev)
if(HULLWRIGHT_TESTS)
  list(APPEND other_needs cmocka:libcmocka-dev)
endif()
list(TRANSFORM library_needs REPLACE ":.*" "" OUTPUT_VARIABLE modules)

set(missing_packages "")
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing_packages pkg-config)
endif()
foreach(need ${library_needs} ${other_needs})
  string(REGEX MATCH "(.*):(.*)" need ${need})
  execute_process(COMMAND ${PKG_CONFIG_EXECUTABLE} --exists ${CMAKE_MATCH_1} RESULT_VARIABLE absent)
  if(NOT absent EQUAL 0)
    list(APPEND missing_packages ${CMAKE_MATCH_2})
  endif()
endforeach()
find_library(meshoptimizer_library meshoptimizer)
if(NOT meshoptimizer_library)
  list(APPEND missing_packages libmeshoptimizer-dev)
endif()
if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Some libraries are missing. On Debian or Ubuntu, install them with:\n"
                      "  sudo apt-get install ${missing_packages}")
endif()

pkg_check_modules(system REQUIRED IMPORTED_TARGET ${modules})
add_library(hullwright_dependencies INTERFACE)
target_link_libraries(hullwright_dependencies INTERFACE
                      PkgConfig::system Threads::Threads m ${CMAKE_DL_LIBS})

# Loading a dozen shared libraries takes longer than converting a small mesh, so the program takes
# the static form of each where there is one.
option(HULLWRIGHT_STATIC_DEPENDENCIES "Link the program to static libraries where they exist" ON)
add_library(hullwright_program_dependencies INTERFACE)
target_include_directories(hullwright_program_dependencies INTERFACE ${system_INCLUDE_DIRS})
if(HULLWRIGHT_STATIC_DEPENDENCIES AND NOT HULLWRIGHT_SANITIZE)
  foreach(name ${system_LIBRARIES})
    find_library(archive_${name} NAMES lib${name}.a ${name} HINTS ${system_LIBRARY_DIRS})
    target_link_libraries(hullwright_program_dependencies INTERFACE ${archive_${name}})
  endforeach()
  target_link_libraries(hullwright_program_dependencies INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})
  target_link_options(hullwright_program_dependencies INTERFACE
                      -static-libstdc++ -static-libgcc LINKER:--as-needed,--gc-sections)
else()
  target_link_libraries(hullwright_program_dependencies INTERFACE hullwright_dependencies)
endif()
