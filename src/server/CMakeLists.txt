foreach(name grpc++ grpc gpr absl_synchronization)
  find_library(SERVER_${name}_LIBRARY ${name} REQUIRED)
  list(APPEND grpc_libraries ${SERVER_${name}_LIBRARY})
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(server ${sources})
set_target_properties(server PROPERTIES OUTPUT_NAME sheaf-server)
sheaf_optimize(server 1)
target_include_directories(server PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(server PRIVATE Sheaf::sheaf $<TARGET_NAME_IF_EXISTS:sheaf_framing> fmt::fmt ${ARROW_LIBRARY}
                      ${ARROW_FLIGHT_LIBRARY} ${ARROW_FLIGHT_SQL_LIBRARY} ${CRYPTO_LIBRARY} ${grpc_libraries})
include(http/CMakeLists.txt)
