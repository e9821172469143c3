/* hayraked: serves counts over RESP and HTTP. Under the name hayrake, it does the work of hayrake --web. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/base/version.h"
#include "server/daemon/ops/log.h"
#include "server/daemon/service.h"
#include "server/daemon/web.h"
#include "server/system/allocator.h"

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

/* The token is in the fragment, which a browser does not send, so no log on the way keeps it. */
static void show_url(const struct service *service)
{
    (void)printf("http://%s/#token=%s\n", service->endpoints.items[0].name,
                 (const char *)service->token.data);
    (void)fflush(stdout);
    if (isatty(STDERR_FILENO))
        (void)fputs("Open that address in a browser on this machine. Ctrl-C stops the server.\n", stderr);
}

static bool serve(struct daemon_settings *settings, struct error *error)
{
    static struct service service;
    if (!service_start(&service, settings, error))
        return false;
    if (settings->served_paths)
        show_url(&service);
    service_run(&service);
    /* exit() would run the libraries' destructors under the threads that are left. */
    if (!service_fini(&service))
        _exit(EXIT_SUCCESS);
    return true;
}

static bool run_web(int argc, char **argv)
{
    log_silence();
    struct web web;
    struct daemon_settings settings;
    struct error error;
    bool succeeded = web_parse(&web, &settings, argc, argv, &error) && serve(&settings, &error);
    if (!succeeded)
        (void)printer_fail(&error);
    settings_fini(&settings);
    web_fini(&web);
    return succeeded;
}

static bool run_daemon(int argc, char **argv)
{
    struct daemon_settings settings;
    struct error error;
    bool succeeded =
        settings_parse(&settings, argc, argv, &error) &&
        (settings.help || settings.version ? describe(&settings, &error) : serve(&settings, &error));
    if (!succeeded)
        (void)fprintf(stderr, "hayraked: %s\n", error.text);
    settings_fini(&settings);
    return succeeded;
}

int main(int argc, char **argv)
{
    allocator_join_quota();
    if (!(argc > 0 && strcmp(argv[0], COMMAND_NAME) == 0 ? run_web : run_daemon)(argc, argv))
        return EXIT_CANNOT_RUN;
    quota_fini(quota_top());
    return EXIT_SUCCESS;
}
