cmake_minimum_required(VERSION 3.29)
project(Sheaf VERSION 0.1.0 LANGUAGES CXX)

option(SHEAF_BUILD_TESTS "Build the C++ tests" ${PROJECT_IS_TOP_LEVEL})
option(SHEAF_BUILD_PYTHON "Build the sheafdb extension module" ${PROJECT_IS_TOP_LEVEL})
set(SHEAF_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

# Lowest first. A layer sees the layers that it USES and all that those see. HOT layers hold the per-row loops.
# The static libgcc has the conversions of 16-bit floats, which the libgcc_s of older systems lacks.
sheaf_layer(base LIBRARIES Threads::Threads fmt::fmt mimalloc ${XXHASH_LIBRARY} gcc)
sheaf_layer(wire USES base LIBRARIES ${CMAKE_DL_LIBS})
sheaf_layer(vector HOT USES base LIBRARIES ${UTF8PROC_LIBRARY})
sheaf_layer(function HOT USES vector LIBRARIES ${RE2_LIBRARY})
sheaf_layer(expr HOT USES function)
sheaf_layer(collection HOT USES expr)
sheaf_layer(graph USES collection)
sheaf_layer(store HOT USES graph)
sheaf_layer(lake HOT USES graph LIBRARIES ${ARROW_LIBRARY} ${PARQUET_LIBRARY} ${CURL_LIBRARY} ${ZLIB_LIBRARY}
            ${ICONV_LIBRARY})
sheaf_layer(rdf HOT USES graph LIBRARIES ${RE2_LIBRARY})
sheaf_layer(virtual HOT USES lake rdf)
sheaf_layer(remote HOT USES store wire)
sheaf_layer(exec HOT USES store virtual remote)
sheaf_layer(algo HOT USES exec)
sheaf_layer(plan USES exec)
sheaf_layer(procedure HOT USES plan algo)
sheaf_layer(gql USES procedure)
sheaf_layer(sparql USES plan)
sheaf_layer(session USES gql sparql)
set_property(SOURCE src/session/database.cpp PROPERTY COMPILE_DEFINITIONS SHEAF_VERSION="${PROJECT_VERSION}")

add_library(sheaf INTERFACE)
add_library(Sheaf::sheaf ALIAS sheaf)
target_include_directories(sheaf INTERFACE include)
target_compile_features(sheaf INTERFACE cxx_std_23)
target_link_libraries(sheaf INTERFACE $<LINK_ONLY:sheaf_session>)

include(cmake/Package.cmake)

add_subdirectory(src/flight)
add_subdirectory(src/server)
add_subdirectory(src/shell)
if(SHEAF_BUILD_PYTHON)
  add_subdirectory(src/python)
endif()

if(SHEAF_BUILD_TESTS)
  file(GLOB_RECURSE engine_test_sources CONFIGURE_DEPENDS tests/*.cpp)
  sheaf_test(engine_test sheaf_session ${engine_test_sources})
  # fuzz/run.py links it. Here it is compiled and linted, so that it keeps up with the sources.
  add_library(fuzz_target OBJECT fuzz/gql_fuzzer.cpp)
  target_include_directories(fuzz_target PRIVATE include src tests)
  # Others build these. The target is only there to tell clang-tidy how.
  file(GLOB_RECURSE linted_sources CONFIGURE_DEPENDS bench/*.cpp examples/*.cpp)
  add_library(linted OBJECT EXCLUDE_FROM_ALL ${linted_sources})
  target_include_directories(linted PRIVATE include)
endif()

sheaf_check_layers(flight server=flight shell python)
