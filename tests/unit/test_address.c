/* The forms of a daemon's address. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proto/resp/address.h"

static void check_tcp(const char *text, const char *host, const char *port)
{
    struct address address;
    struct error error;
    assert_true(address_parse(bytes_of(text), &address, &error));
    assert_false(address.is_unix);
    assert_string_equal(address.host, host);
    assert_string_equal(address.port, port);
}

static void check_refused(const char *text, const char *cause)
{
    struct address address;
    struct error error;
    assert_false(address_parse(bytes_of(text), &address, &error));
    if (!strstr(error.text, cause))
        fail_msg("%s gave: %s", text, error.text);
}

static void test_hosts_and_ports(void **state)
{
    (void)state;
    check_tcp("127.0.0.1:7127", "127.0.0.1", "7127");
    check_tcp("localhost:0", "localhost", "0");
    check_tcp("[::1]:065535", "::1", "65535");
}

static void test_tls_is_a_prefix_and_may_still_be_a_host(void **state)
{
    (void)state;
    struct address address;
    struct error error;
    assert_true(address_parse(bytes_of("tls:[::1]:7127"), &address, &error) && address.is_tls);
    assert_string_equal(address.host, "::1");
    assert_true(address_parse(bytes_of("tls:7127"), &address, &error) && !address.is_tls);
    assert_string_equal(address.host, "tls");
    check_refused("tls:unix:/run/socket", "tls:HOST:PORT");
    check_refused("tls::7127", "host is missing");
}

static void test_a_socket_path_is_never_cut(void **state)
{
    (void)state;
    char text[sizeof "unix:" + 108] = "unix:";
    memset(text + 5, 'x', 107);
    struct address address;
    struct error error;
    assert_true(address_parse(bytes_of(text), &address, &error));
    assert_true(address.is_unix);
    assert_string_equal(address.local.sun_path, text + 5);
    text[5 + 107] = 'x';
    check_refused(text, "at most 107 bytes");
}

static void test_mistakes_are_named(void **state)
{
    (void)state;
    check_refused("", "expected unix:PATH");
    check_refused("7127", "expected unix:PATH");
    check_refused("/run/a:1", "expected unix:PATH");
    check_refused("[::1]", "expected unix:PATH");
    check_refused("unix:", "path is missing");
    check_refused(":7127", "host is missing");
    check_refused("[]:7127", "host is missing");
    check_refused("::1:7127", "[IPV6]:PORT");
    check_refused("a:", "port must be");
    check_refused("a:65536", "port must be");
    check_refused("a:4294967297", "port must be");
    check_refused("a:1x", "port must be");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_hosts_and_ports),
        cmocka_unit_test(test_tls_is_a_prefix_and_may_still_be_a_host),
        cmocka_unit_test(test_a_socket_path_is_never_cut),
        cmocka_unit_test(test_mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
