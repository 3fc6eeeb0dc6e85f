# The system libraries, as the one target hullwright_dependencies.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(system REQUIRED IMPORTED_TARGET
                  liblz4 minizip zlib libcrypto libpcre2-8 jansson expat libpng libjpeg stb draco)
find_library(meshoptimizer_library meshoptimizer REQUIRED)

add_library(hullwright_dependencies INTERFACE)
target_link_libraries(hullwright_dependencies INTERFACE
                      PkgConfig::system ${meshoptimizer_library} Threads::Threads m)
