find_package(Threads REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(mimalloc CONFIG REQUIRED)

# These are found by name: their package files either do not exist or load dozens of others on every configure.
foreach(name arrow arrow_flight arrow_flight_sql parquet ssl crypto curl iconv re2 utf8proc xxhash edit)
  string(TOUPPER ${name} upper)
  find_library(${upper}_LIBRARY ${name} REQUIRED)
endforeach()
find_library(ZLIB_LIBRARY z REQUIRED)

# One prefix holds the headers of the libraries above and of Boost, fast_float and nlohmann_json.
find_path(SHEAF_DEPENDENCY_HEADERS arrow/api.h REQUIRED)
include_directories(SYSTEM ${SHEAF_DEPENDENCY_HEADERS})

if(SHEAF_BUILD_TESTS)
  find_package(GTest CONFIG REQUIRED)
  enable_testing()
endif()
