find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)

# The build directory holds the package as a wheel does, less the programs, so the tests run what users install.
set(package ${PROJECT_BINARY_DIR}/python/sheafdb)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_native NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
sheaf_optimize(_native 2)
target_include_directories(_native PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_native PRIVATE Sheaf::sheaf fmt::fmt)
cmake_path(GET ARROW_LIBRARY PARENT_PATH toolchain_libraries)
set(bundle ${PROJECT_SOURCE_DIR}/tools/bundle.py)
add_custom_command(TARGET _native POST_BUILD
  COMMAND Python::Interpreter ${bundle} $<TARGET_FILE:_native> ${toolchain_libraries}
  VERBATIM)

file(GLOB modules CONFIGURE_DEPENDS sheafdb/*.py sheafdb/*.pyi sheafdb/py.typed)
add_custom_target(sheafdb ALL COMMAND ${CMAKE_COMMAND} -E copy_if_different ${modules} ${package}
                  COMMENT "Assembling the sheafdb package" VERBATIM)
add_dependencies(sheafdb _native)
include(${PROJECT_SOURCE_DIR}/src/server/console/notebook.cmake)

# The target `name` copies what `source` builds into the package, where it is called `file` and uses its libraries.
function(sheaf_bundle name source file)
  add_custom_command(OUTPUT ${package}/${file}
    COMMAND Python::Interpreter ${bundle} ${package}/${file} ${toolchain_libraries} $<TARGET_FILE:${source}>
    DEPENDS ${source} ${bundle} COMMENT "Bundling ${file}" VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${package}/${file})
endfunction()

sheaf_bundle(sheafdb_flight sheaf_flight libsheaf_flight.so)
if(SKBUILD)
  target_link_options(_native PRIVATE -s)
  sheaf_bundle(sheafdb_shell shell sheaf)
  sheaf_bundle(sheafdb_server server sheaf-server)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${Python_EXECUTABLE}]]
                [[${PROJECT_SOURCE_DIR}/tools/licenses.py]] [[${package}/_libs]] [[${SKBUILD_METADATA_DIR}/licenses]])"
          COMPONENT python)
endif()

install(DIRECTORY ${package} DESTINATION . COMPONENT python USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
