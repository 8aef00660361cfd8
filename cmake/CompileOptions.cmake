include(CheckCXXCompilerFlag)

# Flags for Talus's own targets. None of them reaches a user's code.
add_library(talus_options INTERFACE)
target_compile_options(talus_options INTERFACE -Wall -Wextra $<$<BOOL:${TALUS_WERROR}>:-Werror>)
# Wide SIMD vectors never cross a library boundary, so notes on their ABI do not apply.
target_compile_options(talus_options INTERFACE -Wno-psabi)
# These versions warn about their own AVX-512 header (GCC bug 105593).
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12.3)
  target_compile_options(talus_options INTERFACE -Wno-init-self)
endif()
# Without errno, square roots vectorise. Results stay IEEE-exact.
target_compile_options(talus_options INTERFACE -fno-math-errno)

# Or position-independent code could inline none of the library's functions.
target_compile_options(talus_options INTERFACE $<$<AND:$<BOOL:${TALUS_PYTHON}>,$<CXX_COMPILER_ID:GNU>>:-fno-semantic-interposition>)

# Intel's compiler would otherwise reorder sums, and assume that no value is a NaN.
target_compile_options(talus_options INTERFACE $<$<CXX_COMPILER_ID:IntelLLVM>:-fp-model=precise>)

# Or each atomic addition is a compare-and-swap loop on an MI250X. Those instructions are safe in the device's own
# memory, which is where Talus adds.
if(Kokkos_ENABLE_HIP)
  target_compile_options(talus_options INTERFACE -munsafe-fp-atomics)
endif()

get_target_property(kokkos_flags Kokkos::kokkoscore INTERFACE_COMPILE_OPTIONS)
if(TALUS_NATIVE AND NOT CMAKE_CROSSCOMPILING
   AND NOT "${CMAKE_CXX_FLAGS};${kokkos_flags}" MATCHES "-m(arch|cpu)=")
  check_cxx_compiler_flag(-march=native TALUS_HAS_MARCH_NATIVE)
  if(TALUS_HAS_MARCH_NATIVE)
    target_compile_options(talus_options INTERFACE -march=native)
    target_compile_definitions(talus_options INTERFACE TALUS_NATIVE)
  endif()
endif()

# Under nvcc, fmt 9 switches constexpr off and then fails to compile as C++20.
if(Kokkos_ENABLE_CUDA AND fmt_VERSION VERSION_LESS 10)
  target_compile_definitions(talus_options INTERFACE FMT_USE_CONSTEXPR=1 FMT_CONSTEVAL=)
endif()

# Under TALUS_UNITY_BUILD, a target's sources in one folder are one unit, so their private names must differ.
function(talus_unite_folders target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP UNITY_BUILD ${TALUS_UNITY_BUILD})
  # GCC takes an included source for a header, whose private types it warns of.
  target_compile_options(${target} PRIVATE $<$<AND:$<BOOL:${TALUS_UNITY_BUILD}>,$<CXX_COMPILER_ID:GNU>>:-Wno-subobject-linkage>)
endfunction()
