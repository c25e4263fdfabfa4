add_library(sheaf_framing STATIC framing.cpp)
sheaf_optimize(sheaf_framing 2)
target_include_directories(sheaf_framing PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(sheaf_framing PUBLIC ${ARROW_FLIGHT_LIBRARY} ${ARROW_LIBRARY})

# The engine loads it from beside the program when it first reaches for a server.
add_library(sheaf_flight MODULE module.cpp)
set_target_properties(sheaf_flight PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
sheaf_optimize(sheaf_flight 1)
target_link_libraries(sheaf_flight PRIVATE sheaf_framing)
target_link_options(sheaf_flight PRIVATE LINKER:--no-undefined)

if(SHEAF_BUILD_TESTS)
  sheaf_test(flight_test sheaf_framing framing_test.cpp)
endif()
