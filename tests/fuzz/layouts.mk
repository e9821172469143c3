FUZZ_FLAGS_layouts := -max_len=2048
