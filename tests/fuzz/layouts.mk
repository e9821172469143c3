FUZZ_FLAGS_layouts := -max_len=3072
FUZZ_FLAGS_description := -max_len=4096
