# A gtest program that sees `library`. It finds the repository through source_dir.h.
function(sheaf_test name library)
  if(NOT ARGN)
    return()
  endif()
  add_executable(${name} ${ARGN})
  sheaf_optimize(${name} 1)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_BINARY_DIR}/generated)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/source_dir.h
       CONTENT "#pragma once\n#define SHEAF_SOURCE_DIR \"${PROJECT_SOURCE_DIR}\"\n")
  target_link_libraries(${name} PRIVATE ${library} GTest::gmock GTest::gtest GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

# The library sheaf_<name> and the program <name>_test, from the sources under src/<name>.
function(sheaf_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "HOT" "" "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  set(tests ${sources})
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
  list(FILTER tests INCLUDE REGEX "_test\\.cpp$")

  set(target sheaf_${name})
  if(sources)
    add_library(${target} STATIC ${sources})
    set(scope PUBLIC)
    sheaf_optimize(${target} $<IF:$<BOOL:${layer_HOT}>,3,2>)
  else()
    add_library(${target} INTERFACE)
    set(scope INTERFACE)
  endif()
  list(JOIN layer_USES "," uses)
  set_property(GLOBAL APPEND PROPERTY SHEAF_LAYERS ${name}=${uses})
  list(TRANSFORM layer_USES PREPEND sheaf_)
  target_include_directories(${target} ${scope} ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} ${scope} ${layer_USES} ${layer_LIBRARIES})

  if(SHEAF_BUILD_TESTS)
    sheaf_test(${name}_test ${target} ${tests})
  endif()
endfunction()

# Fails the build on an include that does not point down. The arguments are folders that see the public API alone.
function(sheaf_check_layers)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  get_property(layers GLOBAL PROPERTY SHEAF_LAYERS)
  add_custom_target(check_layers ALL
    COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/tools/check_layers.py ${layers} ${ARGN}
    COMMENT "Checking that includes point down" VERBATIM)
endfunction()
