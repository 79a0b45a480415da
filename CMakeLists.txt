cmake_minimum_required(VERSION 3.20...4.0)
project(tacstats LANGUAGES CXX)

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" cpp/*.cpp cpp/*.hpp)
# pybind11's own strip step fails in a folder with an apostrophe in its name. Installing strips too.
set(CMAKE_STRIP "")
pybind11_add_module(_core ${sources})
unset(CMAKE_STRIP)
target_compile_features(_core PRIVATE cxx_std_20)
target_link_libraries(_core PRIVATE Threads::Threads)

if(MSVC OR NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "The arena needs GCC or Clang. Name one in the CXX environment variable.")
endif()
# A fused multiply-add rounds once instead of twice, and would change the fights.
target_compile_options(_core PRIVATE -ffp-contract=off -fno-fast-math -fno-math-errno)
# Packing x and y into one register costs GCC more in shuffles than it saves.
target_compile_options(_core PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-vectorize>)

# A wheel has no C++ sources, so the module carries their hash.
set(digests "")
foreach(source IN LISTS sources)
  file(READ "${source}" text)
  string(REPLACE "\r\n" "\n" text "${text}")
  string(SHA256 digest "${text}")
  string(APPEND digests "${digest}")
endforeach()
string(SHA256 source_hash "${digests}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
set_source_files_properties(cpp/bindings.cpp PROPERTIES
  COMPILE_DEFINITIONS ARENA_SOURCE_HASH="${source_hash}")

install(TARGETS _core LIBRARY DESTINATION tacstats/simulation)

file(GLOB studies CONFIGURE_DEPENDS analyses/*.toml)
install(FILES ${studies} DESTINATION tacstats/simulation/studies)
