# Run as a wheel is installed: copies in the shared libraries that its programs need, and the
# licences of all that it carries. python.cmake sets the variables.
set(folder ${CMAKE_INSTALL_PREFIX}/hullwright/lib)
file(GET_RUNTIME_DEPENDENCIES
     EXECUTABLES ${programs} MODULES ${module} LIBRARIES ${on_demand}
     PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|z|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so"
     RESOLVED_DEPENDENCIES_VAR libraries)

# A wheel holds no links, so each file takes the name that the loader asks for.
function(bundle library name)
  get_filename_component(real ${library} REALPATH)
  configure_file(${real} ${folder}/${name} COPYONLY)
endfunction()

foreach(library ${libraries})
  get_filename_component(name ${library} NAME)
  bundle(${library} ${name})
endforeach()
bundle(${on_demand} ${on_demand_name})

foreach(library ${libraries} ${on_demand} ${archives})
  get_filename_component(name ${library} NAME)
  execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  if(EXISTS /usr/share/doc/${package}/copyright)
    configure_file(/usr/share/doc/${package}/copyright ${folder}/licences/${package} COPYONLY)
  else()
    message(WARNING "The wheel lacks the licence of ${library}; add it before passing the wheel on.")
  endif()
endforeach()
