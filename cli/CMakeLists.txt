file(GLOB sources CONFIGURE_DEPENDS *.cpp)
weir_program(weir ${sources})
target_link_libraries(weir PRIVATE fmt::fmt)
install(TARGETS weir COMPONENT command)
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME weir
        COMPONENT command)

if(TARGET weir::kafka)
  target_link_libraries(weir PRIVATE weir::kafka)
  set_source_files_properties(window_topics.cpp PROPERTIES COMPILE_DEFINITIONS WEIR_WITH_KAFKA)
endif()
