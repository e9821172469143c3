FUZZ_LIBS_stored := -ljansson
