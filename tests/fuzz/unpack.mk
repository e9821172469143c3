# Room for a tar of a few members, and for more than detection reads.
FUZZ_FLAGS_unpack := -max_len=8192
