# What `cmake --install` and `cpack -G DEB` give.
include(GNUInstallDirs)
install(TARGETS coldwatch)
install(FILES README.md hosts.example.json DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DOCDIR} USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN *.py EXCLUDE)

# The binary writes these from its own tables. It is kept from the builder's own engine profiles.
function(install_generated what name folder)
  set(path ${PROJECT_BINARY_DIR}/generated/${what}/${name})
  add_custom_command(
    OUTPUT ${path}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/generated/${what}
    COMMAND ${CMAKE_COMMAND} -E env XDG_CONFIG_HOME=${PROJECT_BINARY_DIR}/generated
            $<TARGET_FILE:coldwatch> generate ${what} > ${path}
    DEPENDS coldwatch)
  add_custom_target(generate_${what} ALL DEPENDS ${path})
  install(FILES ${path} DESTINATION ${folder})
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  install_generated(man coldwatch.1 ${CMAKE_INSTALL_MANDIR}/man1)
  install_generated(bash coldwatch ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install_generated(fish coldwatch.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
  install_generated(zsh _coldwatch ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
  # Debian's zsh looks here for what a package brings.
  if(EXISTS /etc/debian_version)
    install(FILES ${PROJECT_BINARY_DIR}/generated/zsh/_coldwatch
            DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
  endif()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The coldwatch maintainers")
set(CPACK_PACKAGE_DESCRIPTION
    "A terminal dashboard that follows journals and GPUs over SSH, names the host
that holds up a multi-node start, and restarts it with one key.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openssh-client)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
