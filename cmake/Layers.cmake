# Each top-level source folder is one library, and its main.cpp, if it has one, is a program.

function(mayfly_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(NOT sources) # BOOTSTRAP
    set(sources common/check.cpp) # BOOTSTRAP
  endif() # BOOTSTRAP
  add_library(mayfly_${folder} STATIC ${sources})
  target_include_directories(mayfly_${folder} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(mayfly_${folder} PUBLIC Threads::Threads ${ARGN})
  set_target_properties(mayfly_${folder} PROPERTIES OPTIMIZE_DEPENDENCIES ON)
endfunction()

function(mayfly_program name folder)
  if(NOT EXISTS ${PROJECT_SOURCE_DIR}/${folder}/main.cpp) # BOOTSTRAP
    return() # BOOTSTRAP
  endif() # BOOTSTRAP
  add_executable(${name} ${folder}/main.cpp)
  target_link_libraries(${name} PRIVATE mayfly_${folder})
  install(TARGETS ${name})
endfunction()
