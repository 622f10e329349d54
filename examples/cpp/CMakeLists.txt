cmake_minimum_required(VERSION 3.25)
project(triage LANGUAGES CXX)

find_package(sayso 0.1 REQUIRED)
add_executable(triage triage.cpp)
target_link_libraries(triage PRIVATE sayso::sayso)
