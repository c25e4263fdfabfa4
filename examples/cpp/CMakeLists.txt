# cmake -S . -B build -DCMAKE_PREFIX_PATH=/path/to/the/unpacked/archive && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(Friends LANGUAGES CXX)

find_package(Sheaf 0.1 REQUIRED)

add_executable(friends friends.cpp)
target_link_libraries(friends PRIVATE Sheaf::sheaf)
