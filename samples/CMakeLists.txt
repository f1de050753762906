foreach(sample IN ITEMS orders category_sales)
  weir_program(${sample} ${sample}.cpp)
endforeach()
