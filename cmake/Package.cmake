# What `cmake --install` and CPack's .deb hold beside the programs.

include(GNUInstallDirs)

install(FILES deploy/package/mayfly.service deploy/package/mayfly-backup.service
              deploy/package/mayfly-backup.timer DESTINATION lib/systemd/system)
install(FILES deploy/package/mayfly.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/mayfly)
install(FILES deploy/package/completion.bash RENAME mayflyctl
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(FILES LICENSE RENAME copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
# Only dpkg knows how to leave an edited file alone.
install(FILES deploy/package/mayfly.conf DESTINATION /etc/mayfly COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES deploy/package/logrotate RENAME mayfly DESTINATION /etc/logrotate.d COMPONENT debian
        EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} mayfly ALL /)
list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} mayfly debian /)
set(CPACK_PACKAGE_CONTACT "The mayfly project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Replicated cache that speaks Redis's protocol")
set(CPACK_PACKAGE_DESCRIPTION "The server, mayfly-server, and the operator's tool, mayflyctl.")
set(CPACK_STRIP_FILES OFF) # A crash report's stack cannot be read without the symbols.
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS redis-tools)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA CONFIGURE_DEPENDS deploy/package/debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
