/* hayraked: serves counts over RESP. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/base/version.h"
#include "server/daemon/service.h"
#include "server/system/allocator.h"

#define EXIT_CANNOT_RUN 2

static bool add_version(struct buffer *out, struct engine_settings settings, struct error *error)
{
    settings.threads = 1;
    struct engine *engine = engine_new(&settings, error);
    bool has_started = engine != NULL;
    if (has_started) {
        buffer_printf(out, "hayraked %s\nSIMD tier: %s\nreader: %s\n", HAYRAKE_VERSION,
                      engine_kernels(engine)->name, engine_reader_name(engine));
        engine_free(engine);
    }
    return has_started;
}

static bool describe(const struct daemon_settings *settings, struct error *error)
{
    struct buffer text = {0};
    bool succeeded = true;
    if (settings->help)
        settings_add_help(&text);
    else
        succeeded = add_version(&text, settings->engine, error);
    if (succeeded && (text.failed || fputs(buffer_text(&text), stdout) < 0 || fflush(stdout) != 0))
        succeeded = error_set(error, "cannot write to standard output");
    buffer_fini(&text);
    return succeeded;
}

static bool serve(const struct daemon_settings *settings, struct error *error)
{
    static struct service service;
    if (!service_start(&service, settings, error))
        return false;
    service_run(&service);
    /* exit() would run the libraries' destructors under the threads that are left. */
    if (!service_fini(&service))
        _exit(EXIT_SUCCESS);
    return true;
}

int main(int argc, char **argv)
{
    allocator_join_quota();
    struct daemon_settings settings;
    struct error error;
    bool succeeded =
        settings_parse(&settings, argc, argv, &error) &&
        (settings.help || settings.version ? describe(&settings, &error) : serve(&settings, &error));
    if (!succeeded)
        (void)fprintf(stderr, "hayraked: %s\n", error.text);
    settings_fini(&settings);
    if (succeeded)
        quota_fini(quota_top());
    return succeeded ? EXIT_SUCCESS : EXIT_CANNOT_RUN;
}
