find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind REQUIRED CONFIG)

nanobind_add_module(_native NB_SUPPRESS_WARNINGS native.cpp)
target_link_libraries(_native PRIVATE sayso_frontend)
# Nothing of ours may stand in for a symbol of another extension's, or the other way round.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

install(TARGETS _native DESTINATION sayso COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS ${SAYSO_PROGRAMS} DESTINATION sayso/bin COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY sayso DESTINATION . COMPONENT python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)

# libvips loads this module while it runs, so auditwheel would not find it. See decode/picture.cpp.
# It looks in VIPSHOME, under the last name in its own folder's path.
pkg_get_variable(vips_libdir vips libdir)
get_filename_component(vips_prefix ${vips_libdir} DIRECTORY)
file(GLOB heif_modules RELATIVE ${vips_prefix} ${vips_libdir}/vips-modules-*/vips-heif.so)
foreach(module ${heif_modules})
  get_filename_component(folder ${module} DIRECTORY)
  install(FILES ${vips_prefix}/${module} DESTINATION sayso/bin/vips/${folder}
          COMPONENT python EXCLUDE_FROM_ALL)
endforeach()
