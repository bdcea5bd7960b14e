# What `cmake --install` and CPack's .deb hold beside the programs.
