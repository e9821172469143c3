/* From hayrake's command to a daemon's settings. Runs on the main thread, before any other exists. */
#include "server/daemon/web.h"

#include <inttypes.h>
#include <stdio.h>

/* Each has a thread, and a connection to every daemon. */
#define MAX_RELAYED_REQUESTS 64

/* Keeps an option as it was typed, so that an age such as 15m stays one. */
static bool add_word(struct string_list *words, const char *name, const struct bytes *value,
                     struct error *error)
{
    struct buffer word = {0};
    buffer_printf(&word, value ? "--%s=" : "--%s", name);
    if (value)
        buffer_add(&word, *value);
    bool good = (!word.failed && string_list_add(words, buffer_bytes(&word))) || error_no_memory(error);
    buffer_fini(&word);
    return good;
}

static bool tell_page(void *context, const struct option_group *group, const struct option_spec *spec,
                      struct bytes value, struct error *error)
{
    struct site *site = context;
    bool is_of_query = group->specs == query_options || group->specs == scan_limit_options;
    if (strcmp(spec->name, "web") == 0 || strcmp(spec->name, "list") == 0)
        return true;
    return add_word(is_of_query ? &site->words : &site->options, spec->name, spec->value ? &value : NULL,
                    error);
}

static bool describe_site(struct site *site, struct web *web, int argc, char **argv, struct error *error)
{
    bool good = command_visit_options(argc, argv, tell_page, site, error);
    /* These include the files that expressions name. */
    const struct string_list *lists = &web->command.query.events.lists;
    for (size_t i = 0; good && i < lists->count; i++)
        good = add_word(&site->words, "list", &lists->items[i], error);
    return good;
}

static bool serve_daemons(struct web *web, struct daemon_settings *settings, struct error *error)
{
    web->served.names = web->command.query.paths;
    web->command.query.paths = (struct string_list){0};
    web->upstream = (struct upstream){&web->command.client, &web->servers.credentials};
    settings->upstream = &web->upstream;
    settings->limits.requests = MAX_RELAYED_REQUESTS;
    settings->limits.compiles = settings->engine.threads = 1;
    return server_list_init(&web->servers, &web->command.client, error);
}

static bool serve_files(struct web *web, struct error *error)
{
    const struct string_list *paths = &web->command.query.paths;
    bool good = true;
    for (size_t i = 0; good && i < paths->count; i++)
        good = served_paths_add(&web->served, string_list_text(paths, i), error);
    return good;
}

bool web_parse(struct web *web, struct daemon_settings *settings, int argc, char **argv, struct error *error)
{
    *web = (struct web){0};
    settings_init(settings);
    struct command *command = &web->command;
    if (!command_parse(command, argc, argv, error))
        return false;
    if (command->action != ACTION_WEB)
        return error_set(error, "this is hayraked, which was run under the name of hayrake");
    settings_take_engine(settings, &command->engine);
    settings->scan_limits = command->query.limits;
    scan_limits_set_defaults(&settings->scan_limits);
    settings->served_paths = &web->served;
    settings->no_landlock = true; /* as in any other run of hayrake; the roots still hold */
    settings->limits.grace_ms = 0;

    struct excerpt address;
    (void)snprintf(address.text, sizeof address.text, "127.0.0.1:%" PRIu64, command->web_port);
    return (string_list_add(&settings->http_addresses, bytes_of(address.text)) || error_no_memory(error)) &&
           describe_site(&settings->site, web, argc, argv, error) &&
           (command->client.addresses.count > 0 ? serve_daemons(web, settings, error)
                                                : serve_files(web, error));
}

void web_fini(struct web *web)
{
    server_list_fini(&web->servers);
    served_paths_fini(&web->served);
    command_fini(&web->command);
}
