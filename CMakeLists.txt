cmake_minimum_required(VERSION 3.18...3.31)
project(lapmark LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
option(LAPMARK_WERROR "Treat compiler warnings as errors" OFF)

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)

function(add_extension name)
  pybind11_add_module(${name} ${ARGN})
  target_include_directories(${name} PRIVATE csrc ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
  if(NOT MSVC)
    target_compile_options(${name} PRIVATE -Wall -Wextra $<$<BOOL:${LAPMARK_WERROR}>:-Werror>)
  endif()
  install(TARGETS ${name} DESTINATION lapmark)
endfunction()

add_extension(_core csrc/core_module.cpp csrc/loop.cpp csrc/pause.cpp csrc/regions.cpp
              csrc/allocations.cpp csrc/perf_event.cpp)

# The kernels travel as PTX text, which the driver compiles: building needs no CUDA toolkit.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS csrc/cuda/kernels.ptx)
file(READ csrc/cuda/kernels.ptx LAPMARK_PTX)
file(CONFIGURE OUTPUT kernels_ptx.inc CONTENT "R\"ptx(@LAPMARK_PTX@)ptx\"" @ONLY)

add_extension(_cuda csrc/cuda/cuda_module.cpp csrc/cuda/driver.cpp)

add_extension(_cupti csrc/cupti/cupti_module.cpp csrc/cupti/api.cpp csrc/cupti/activity.cpp
              csrc/cupti/pm_sampler.cpp)
