# Included by the server's CMakeLists.txt.
find_package(Python REQUIRED COMPONENTS Interpreter)
set(script ${PROJECT_SOURCE_DIR}/tools/console_assets.py)
set(embedded ${PROJECT_BINARY_DIR}/generated/console_assets.cpp)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/server/console/*)
add_custom_command(OUTPUT ${embedded} COMMAND Python::Interpreter ${script} embed ${embedded}
                   DEPENDS ${script} ${pages} COMMENT "Embedding the console" VERBATIM)
target_sources(server PRIVATE ${embedded})
target_link_libraries(server PRIVATE ${SSL_LIBRARY} ${CRYPTO_LIBRARY})
