# What the Python package needs. It calls the shared library through cffi, which reads the public
# headers as the preprocessor leaves them, so no struct is declared a second time.
set(declarations ${PROJECT_BINARY_DIR}/hullwright.cdef)
set(empty_headers ${PROJECT_BINARY_DIR}/empty-headers)
foreach(header stdbool.h stddef.h stdint.h) # cffi knows their types.
  file(CONFIGURE OUTPUT ${empty_headers}/${header} CONTENT "")
endforeach()
file(GLOB public_headers CONFIGURE_DEPENDS include/hullwright/*.h)
add_custom_command(
  OUTPUT ${declarations}
  COMMAND ${CMAKE_C_COMPILER} -E -P -nostdinc -I${empty_headers} "-D__attribute__(x)="
          ${PROJECT_SOURCE_DIR}/include/hullwright/hullwright.h -o ${declarations}
  DEPENDS ${public_headers}
  VERBATIM)
add_custom_target(hullwright_declarations DEPENDS ${declarations})
add_dependencies(hullwright_shared hullwright_declarations)

if(NOT SKBUILD)
  return()
endif()

# The rest is the wheel, which needs nothing of the system but its C and C++ runtimes and zlib.
find_package(Python REQUIRED COMPONENTS Interpreter)
set(parsed_declarations ${PROJECT_BINARY_DIR}/_declarations.py)
add_custom_command(
  OUTPUT ${parsed_declarations}
  COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/python/parse_declarations.py ${declarations}
          ${parsed_declarations}
  DEPENDS hullwright_declarations ${declarations} python/parse_declarations.py
  VERBATIM)

# The interpreter may load other versions of the library's dependencies, so they are linked in and
# hidden. An archive that was not compiled for that gives way to its shared library.
add_library(hullwright_python MODULE $<TARGET_OBJECTS:hullwright_objects>)
set(archives "")
foreach(name ${system_LIBRARIES})
  execute_process(COMMAND ${CMAKE_C_COMPILER} -shared -o ${PROJECT_BINARY_DIR}/probe.so
                          -Wl,--exclude-libs,ALL,--whole-archive ${archive_${name}} -Wl,--no-whole-archive
                  RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
  if(archive_${name} AND NOT refused)
    target_link_libraries(hullwright_python PRIVATE ${archive_${name}})
  else()
    target_link_libraries(hullwright_python PRIVATE ${name})
  endif()
  list(APPEND archives ${archive_${name}})
endforeach()
target_link_directories(hullwright_python PRIVATE ${system_LIBRARY_DIRS})
target_link_libraries(hullwright_python PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
target_link_options(hullwright_python PRIVATE
                    LINKER:--no-undefined,--as-needed,--gc-sections,--exclude-libs,ALL)
set_target_properties(hullwright_python PROPERTIES OUTPUT_NAME hullwright
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/wheel)

set(wheel_programs hullwright ${helper_programs})
foreach(target hullwright_python ${wheel_programs})
  # An RPATH, unlike a RUNPATH, also serves the libraries that these load.
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()
add_custom_target(hullwright_wheel DEPENDS ${parsed_declarations})
add_dependencies(hullwright_wheel hullwright_python ${wheel_programs})

install(TARGETS hullwright_python ${wheel_programs} DESTINATION hullwright/lib COMPONENT python)
install(FILES ${parsed_declarations} DESTINATION hullwright COMPONENT python)
install(FILES python/_hullwright_command.py DESTINATION . COMPONENT python)

list(TRANSFORM wheel_programs REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE program_files)
install(CODE "set(programs \"${program_files}\")
              set(module \"$<TARGET_FILE:hullwright_python>\")
              set(on_demand \"${meshoptimizer_library}\")
              set(on_demand_name \"${meshoptimizer_name}\")
              set(archives \"${archives}\")"
        COMPONENT python)
install(SCRIPT cmake/python-bundle.cmake COMPONENT python)
