# What find_package(Sheaf) reads, from lib/cmake/Sheaf of the unpacked archive. It defines Sheaf::sheaf.
if(TARGET Sheaf::sheaf)
  return()
endif()
get_filename_component(_sheaf_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

# The engine needs a newer C++ runtime than most systems have. Linked first, it serves the whole program.
add_library(Sheaf::runtime SHARED IMPORTED)
set_target_properties(Sheaf::runtime PROPERTIES
  IMPORTED_LOCATION "${_sheaf_root}/lib/sheaf/_libs/libstdc++.so.6"
  IMPORTED_SONAME libstdc++.so.6)

add_library(Sheaf::sheaf SHARED IMPORTED)
set_target_properties(Sheaf::sheaf PROPERTIES
  IMPORTED_LOCATION "${_sheaf_root}/lib/sheaf/libsheaf.so"
  IMPORTED_SONAME libsheaf.so
  INTERFACE_INCLUDE_DIRECTORIES "${_sheaf_root}/include"
  INTERFACE_COMPILE_FEATURES cxx_std_20
  INTERFACE_LINK_LIBRARIES Sheaf::runtime)
unset(_sheaf_root)
