# The engine as one shared library, and the CMake package that describes it. tools/archive.py puts them in place.
add_library(sheaf_shared SHARED EXCLUDE_FROM_ALL)
get_property(layers GLOBAL PROPERTY SHEAF_LAYERS)
list(TRANSFORM layers REPLACE "(.*)=.*" "$<TARGET_OBJECTS:sheaf_\\1>")
target_sources(sheaf_shared PRIVATE ${layers})
target_link_libraries(sheaf_shared PRIVATE sheaf_session)
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_link_options(sheaf_shared PRIVATE LINKER:--no-undefined LINKER:--version-script=${exports})
set_target_properties(sheaf_shared PROPERTIES OUTPUT_NAME sheaf LINK_DEPENDS ${exports}
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/SheafConfigVersion.cmake COMPATIBILITY SameMinorVersion)
file(WRITE ${PROJECT_BINARY_DIR}/package/version ${PROJECT_VERSION})
