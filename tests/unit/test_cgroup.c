/* The CPU quota and the memory limit, from made-up control groups. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/system/machine.h"

static char folder[32];

static int enter_folder(void **state)
{
    (void)state;
    (void)snprintf(folder, sizeof folder, "/tmp/hayrake-XXXXXX");
    return !mkdtemp(folder) || chdir(folder) || mkdir("a", 0700) || mkdir("a/b", 0700) || mkdir("cpu", 0700);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_folder(void **state)
{
    (void)state;
    return chdir("/") || nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text)
{
    FILE *file = fopen(name, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static void the_tightest_ancestor_counts_and_a_fraction_rounds_up(void **state)
{
    (void)state;
    put("self", "0::/a/b\n");
    put("a/b/cpu.max", "max 100000\n");
    assert_int_equal(cpus_quota("self", "."), UINT64_MAX);
    put("a/cpu.max", "250000 100000\n");
    put("cpu.max", "800000 100000\n");
    assert_int_equal(cpus_quota("self", "."), 3);
    put("a/b/cpu.max", "1000 100000\n");
    assert_int_equal(cpus_quota("self", "."), 1);
}

static void version_1_is_read_with_the_group_mounted_as_the_top(void **state)
{
    (void)state;
    put("self", "5:cpuset:/\n4:cpu,cpuacct:/containers/1234\n0::/\n");
    put("cpu/cpu.cfs_quota_us", "-1\n");
    put("cpu/cpu.cfs_period_us", "50000\n");
    assert_int_equal(cpus_quota("self", "."), UINT64_MAX);
    put("cpu/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(cpus_quota("self", "."), 4);
    put("self", "5:cpuset:/\n");
    assert_int_equal(cpus_quota("self", "."), UINT64_MAX);
}

static void the_memory_limit_is_the_tightest_in_either_version(void **state)
{
    (void)state;
    assert_int_equal(mkdir("memory", 0700), 0);
    put("self", "4:memory:/containers/1234\n0::/a/b\n");
    put("memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("a/b/memory.max", "max\n");
    assert_int_equal(memory_limit("self", "."), UINT64_MAX);
    put("a/memory.max", "536870912\n");
    assert_int_equal(memory_limit("self", "."), 536870912);
    put("a/memory.high", "1073741824\n");
    assert_int_equal(memory_limit("self", "."), 536870912);
    put("a/b/memory.high", "402653184\n");
    assert_int_equal(memory_limit("self", "."), 402653184);
    put("memory/memory.limit_in_bytes", "268435456\n");
    assert_int_equal(memory_limit("self", "."), 268435456);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_tightest_ancestor_counts_and_a_fraction_rounds_up, enter_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(version_1_is_read_with_the_group_mounted_as_the_top, enter_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(the_memory_limit_is_the_tightest_in_either_version, enter_folder,
                                        remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
