# The program, the libraries and headers, a CMake package and a pkg-config file.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hullwright)
install(TARGETS hullwright)
install(TARGETS hullwright_static hullwright_shared EXPORT hullwright-targets)
install(DIRECTORY include/hullwright TYPE INCLUDE)
install(EXPORT hullwright-targets NAMESPACE hullwright:: DESTINATION ${package_folder})

# What a user of the static library links as well.
list(JOIN modules " " private_modules)
set(private_libraries "-lstdc++ -lm -ldl -pthread")

# Paths are relative to the file, so that an install may be moved.
file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/hullwright.pc.in hullwright.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/hullwright.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

configure_file(cmake/hullwright-config.cmake.in hullwright-config.cmake @ONLY)
write_basic_package_version_file(hullwright-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/hullwright-config.cmake
              ${PROJECT_BINARY_DIR}/hullwright-config-version.cmake
        DESTINATION ${package_folder})
