cmake_minimum_required(VERSION 3.20)
project(coldwatch VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Watch LLM servers start on a fleet of GPU hosts")

option(BUILD_TESTING "Build the tests" ON)
option(COLDWATCH_STRICT "Treat warnings as errors" OFF)
option(COLDWATCH_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(COLDWATCH_FUZZ "Build the fuzzers, which needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _DARWIN_C_SOURCE)
# Text is cut to fit its buffer on purpose, so truncation is no warning.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla
                    -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings
                    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>)
if(COLDWATCH_STRICT)
  add_compile_options(-Werror)
endif()
if(COLDWATCH_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(COLDWATCH_FUZZ)
  # Unlike gcc, clang counts NULL + 0 as an overflow, and that is how an empty array ends.
  add_compile_options(-O1 -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
endif()

if(NOT CMAKE_BUILD_TYPE STREQUAL Debug AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

find_package(Iconv REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CORE_LIBS REQUIRED IMPORTED_TARGET
                  libssh>=0.9 libcrypto libuv libcjson libpcre2-8 libutf8proc libcurl)
find_library(WSLAY_LIBRARY wslay REQUIRED) # It has no pkg-config file.
pkg_check_modules(TUI_LIBS REQUIRED IMPORTED_TARGET ncursesw libmicrohttpd>=0.9.71)

file(GLOB_RECURSE embedded_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     core/*.sh core/*.awk core/*.json themes/*.json)
add_custom_command(
  OUTPUT embedded_files.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded_files}"
          -DOUTPUT=embedded_files.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS cmake/embed.cmake ${embedded_files}
  VERBATIM)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS core/*.c)
add_library(coldwatch_core STATIC ${core_sources} embedded_files.c)
target_include_directories(coldwatch_core PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(coldwatch_core PUBLIC COLDWATCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(coldwatch_core PUBLIC PkgConfig::CORE_LIBS ${WSLAY_LIBRARY} Iconv::Iconv m)

file(GLOB_RECURSE tui_sources CONFIGURE_DEPENDS tui/*.c)
list(REMOVE_ITEM tui_sources ${PROJECT_SOURCE_DIR}/tui/main.c)
add_library(coldwatch_tui STATIC ${tui_sources})
target_link_libraries(coldwatch_tui PUBLIC coldwatch_core PkgConfig::TUI_LIBS)

add_executable(coldwatch tui/main.c)
target_link_libraries(coldwatch PRIVATE coldwatch_tui)

include(cmake/install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
