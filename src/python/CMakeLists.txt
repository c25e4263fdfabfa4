find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)

# The build directory holds the package exactly as a wheel does, so the tests run what users install.
set(package ${PROJECT_BINARY_DIR}/python/sheafdb)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_native NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
sheaf_optimize(_native 2)
target_include_directories(_native PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_native PRIVATE Sheaf::sheaf fmt::fmt)
cmake_path(GET ARROW_LIBRARY PARENT_PATH toolchain_libraries)
add_custom_command(TARGET _native POST_BUILD
  COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/tools/bundle.py $<TARGET_FILE:_native> ${toolchain_libraries}
  VERBATIM)

file(GLOB modules CONFIGURE_DEPENDS sheafdb/*.py sheafdb/*.pyi sheafdb/py.typed)
add_custom_target(sheafdb ALL COMMAND ${CMAKE_COMMAND} -E copy_if_different ${modules} ${package}
                  COMMENT "Assembling the sheafdb package" VERBATIM)
add_dependencies(sheafdb _native)

install(DIRECTORY ${package} DESTINATION . COMPONENT python USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
