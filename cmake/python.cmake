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
