# Gives the Python package at ${package} the console's graph code, for notebooks.
set(script ${PROJECT_SOURCE_DIR}/tools/console_assets.py)
file(GLOB pages CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*)
add_custom_command(OUTPUT ${package}/_console/notebook.js COMMAND Python::Interpreter ${script} copy ${package}/_console
                   DEPENDS ${script} ${pages} COMMENT "Copying the console's graph code" VERBATIM)
add_custom_target(notebook_assets DEPENDS ${package}/_console/notebook.js)
add_dependencies(sheafdb notebook_assets)
