# What `cmake --install` and the Debian package hold.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The engine as one shared library, so that its users need none of the libraries that it is built on.
add_library(sayso_library SHARED)
foreach(layer base request hub scorers engine store wire)  # those that define the public calls
  target_sources(sayso_library PRIVATE $<TARGET_OBJECTS:sayso_${layer}>)
endforeach()
target_link_libraries(sayso_library PRIVATE sayso_store sayso_wire -Wl,--no-undefined)
file(GLOB headers ${PROJECT_SOURCE_DIR}/include/sayso/*.h)
target_sources(sayso_library PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include FILES ${headers})
target_compile_features(sayso_library INTERFACE cxx_std_20)
set_target_properties(sayso_library PROPERTIES OUTPUT_NAME sayso EXPORT_NAME sayso
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
write_basic_package_version_file(sayso-config-version.cmake COMPATIBILITY SameMinorVersion)

add_custom_command(OUTPUT sayso.1.gz sayso.bash DEPENDS sayso
  COMMAND sayso --man-page | gzip -n > sayso.1.gz
  COMMAND sayso --bash-completion > sayso.bash)
add_custom_target(manual ALL DEPENDS sayso.1.gz sayso.bash)

set(made ${CMAKE_CURRENT_BINARY_DIR})
set(cmake_files ${CMAKE_INSTALL_LIBDIR}/cmake/sayso)
install(TARGETS ${SAYSO_PROGRAMS})
install(TARGETS sayso_library EXPORT sayso FILE_SET HEADERS)
install(EXPORT sayso NAMESPACE sayso:: FILE sayso-config.cmake DESTINATION ${cmake_files})
install(FILES ${made}/sayso-config-version.cmake DESTINATION ${cmake_files})
install(FILES ${made}/sayso.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${made}/sayso.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME sayso)
install(FILES sayso.service DESTINATION lib/systemd/system)
install(DIRECTORY ../docs ../examples ../recipes TYPE DOC PATTERN __pycache__ EXCLUDE)
install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(FILES ../LICENSE TYPE DOC RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT Sayso)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Typed decisions, read from a language model's logits")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)  # which also has ldconfig run
# The compiler's own copies of the last two hide Debian's from dpkg-shlibdeps.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, poppler-data, libgcc-s1, libgomp1")
include(CPack)
