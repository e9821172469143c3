/* Turns hayrake's arguments into a command, and refuses those that do not go together. Runs on the main
 * thread. */
#include "server/cli/command.h"

#include <stdlib.h>

#include "server/cli/lists.h"
#include "server/cli/output.h"
#include "server/expression/geoip.h"
#include "server/expression/lowering.h"
#include "server/layouts/catalog.h"
#include "server/system/clock.h"
#include "server/system/machine.h"
#include "server/system/whole_file.h"

#define MIN_WATCH_MS 10
#define MAX_WATCH_MS (UINT64_C(24) * 60 * 60 * 1000)
/* For what each round of --watch remembers for the next. */
#define WATCH_CACHE_BYTES (64 * MIB)

/* The file is read here and now, so that its patterns keep their place among the other measures. */
static bool store_pattern_file(const struct option_spec *spec, void *field, struct bytes value,
                               struct error *error)
{
    struct command *command = field;
    struct string_list *files = &command->pattern_files;
    return option_list(spec, files, value, error) &&
           lists_add_patterns(&command->query, string_list_text(files, files->count - 1), error);
}

/* If the last one stood, as with other options, the files of the first would be missing from the total. */
static bool store_path_list(const struct option_spec *spec, void *field, struct bytes value,
                            struct error *error)
{
    if (*(char **)field)
        return error_set(error, "given twice; join the lists with cat");
    return option_text(spec, field, value, error);
}

static bool store_server(const struct option_spec *spec, void *addresses, struct bytes value,
                         struct error *error)
{
    (void)spec;
    return servers_add(addresses, value, error);
}

static bool store_server_list(const struct option_spec *spec, void *field, struct bytes value,
                              struct error *error)
{
    struct client_settings *client = field;
    struct string_list *files = &client->list_paths;
    return option_list(spec, files, value, error) &&
           lists_add_servers(&client->addresses, string_list_text(files, files->count - 1), error);
}

static bool store_web(const struct option_spec *spec, void *field, struct bytes value, struct error *error)
{
    struct command *command = field;
    command->web = true;
    return value.size == 0 || option_number(spec, &command->web_port, value, error);
}

#define FIELD(name) .offset = offsetof(struct command, name)

static const struct option_spec file_options[] = {
    {"file", 'f', "FILE", "take patterns from FILE, one a line; - is standard input", store_pattern_file,
     .offset = 0},
    {"files0-from", 0, "FILE", "count the NUL-separated paths in FILE, as find -print0 writes them",
     store_path_list, FIELD(path_list), 0, 0},
    {"sql", 0, "SELECT", "show what SQLite answers, with the groups as the table result", option_text,
     FIELD(sql), 0, 0},
    {"output", 0, "FILE", "write the result to FILE, replacing it in one step at the end", option_text,
     FIELD(output_path), 0, 0},
    {"watch", 0, "SECONDS", "ask again that often until interrupted", option_seconds, FIELD(watch_ms),
     MIN_WATCH_MS, MAX_WATCH_MS},
    {0},
};

static const struct option_spec action_options[] = {
    {"server", 0, "ADDR",
     "ask the daemon at unix:PATH, HOST:PORT, [IPV6]:PORT or tls:HOST:PORT; repeatable, for one result from "
     "all",
     store_server, FIELD(client.addresses), 0, 0},
    {"servers-from", 0, "FILE", "ask the daemons at the addresses in FILE, one a line", store_server_list,
     FIELD(client), 0, 0},
    {"all-addresses", 0, NULL, "ask every address that a HOST has, as of a headless Kubernetes Service",
     option_flag, FIELD(client.takes_all_addresses), 0, 0},
    {"token-file", 0, "FILE", "give the daemon the token in FILE", option_text, FIELD(client.token_path), 0,
     0},
    {"tls-ca", 0, "FILE", "trust these authorities in place of the system's", option_text,
     FIELD(client.tls.authorities), 0, 0},
    {"tls-cert", 0, "FILE", "show the daemon this certificate", option_text, FIELD(client.tls.certificate), 0,
     0},
    {"tls-key", 0, "FILE", "its private key (default: in the certificate's file)", option_text,
     FIELD(client.tls.key), 0, 0},
    {"tls-name", 0, "NAME", "the name that the daemon's certificate must have (default: the HOST)",
     option_text, FIELD(client.tls_name), 0, 0},
    {"ping", 0, NULL, "only check that the daemon answers", option_flag, FIELD(ping), 0, 0},
    {"web", 0, "[=PORT]", "explore the paths in a browser; the first line of output is the address",
     store_web, .max = UINT16_MAX, .heading = "Other actions"},
    {"merge", 0, NULL, "join the JSON results of shards, given as the paths", option_flag, FIELD(merge), 0,
     0},
    {"list-layouts", 0, NULL, "show the known layouts, each with its fields, and exit", option_flag,
     FIELD(lists_layouts), 0, 0},
    {"check-layouts", 0, NULL, "run the examples in your descriptions of layouts, and exit", option_flag,
     FIELD(checks_layouts), 0, 0},
    {"help", 'h', NULL, "show this help and exit", option_flag, FIELD(help), 0, 0},
    {"version", 'V', NULL, "show the version, the SIMD tier and the reader, and exit", option_flag,
     FIELD(version), 0, 0},
    {0},
};

struct option_groups {
    struct option_group items[5];
};

static struct option_groups groups_of(struct command *command)
{
    return (struct option_groups){{
        {NULL, query_options, &command->query},
        {"Limits on one file", scan_limit_options, &command->query.limits},
        {"Input and output", file_options, command},
        {NULL, engine_options, &command->engine},
        {"Asking daemons", action_options, command},
    }};
}

bool command_visit_options(int argc, char **argv, option_visit *visit, void *context, struct error *error)
{
    struct command unused;
    const struct option_groups groups = groups_of(&unused);
    return options_visit_argv(groups.items, LENGTH_OF(groups.items), argc, argv, visit, context, error);
}

void command_add_help(struct buffer *out)
{
    buffer_add_text(out, "Usage: hayrake [OPTION]... [PATH]...\n"
                         "  or:  hayrake --server=ADDR [OPTION]... PATH...\n"
                         "  or:  hayrake --merge [OPTION]... FILE...\n"
                         "Count the lines, matches and events in files, directories and archives, by\n"
                         "field and over time. With no PATH, or when PATH is -, read standard input.\n"
                         "\n"
                         "Examples:\n"
                         "  hayrake app.log                                  # lines\n"
                         "  hayrake -e ERROR -e timeout /var/log             # a count for each pattern\n"
                         "  hayrake --fields access.log                      # what can I ask about?\n"
                         "  hayrake --by client --top 10 access.log          # who asks most?\n"
                         "  hayrake --where 'status>=500' --every 5m web/    # when did it fail?\n"
                         "  hayrake --since 1h --by _template app.log        # which kinds of message?\n"
                         "  hayrake --facets app.log                         # what is in it?\n"
                         "  hayrake --explain 'took_ms > 1000' app.log       # why are some slow?\n"
                         "  hayrake --where _level=error --tail /var/log     # what fails now?\n"
                         "  hayrake --web /var/log                           # all of this in a browser\n"
                         "\n"
                         "Options:\n"
                         "A SIZE is in bytes, or in powers of 1024 with K, M, G or T. The options for\n"
                         "tuning come last.\n");
    struct command unused;
    struct option_groups groups = groups_of(&unused);
    options_add_help(out, groups.items, LENGTH_OF(groups.items));
    buffer_add_text(out, "\nExit status is 0 if the count is complete, 1 if it is not (standard error says\n"
                         "why), 2 if nothing could run or the result could not be written, and 3 if a\n"
                         "condition of --fail-if holds, even if the count is not complete.\n");
}

static enum action action_of(const struct command *command)
{
    return command->help                     ? ACTION_HELP
           : command->version                ? ACTION_VERSION
           : command->lists_layouts          ? ACTION_LIST_LAYOUTS
           : command->checks_layouts         ? ACTION_CHECK_LAYOUTS
           : command->web                    ? ACTION_WEB
           : command->merge                  ? ACTION_MERGE
           : command->ping                   ? ACTION_PING
           : command->client.addresses.count ? ACTION_ASK_SERVER
                                             : ACTION_COUNT;
}

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

/* An option that would have no effect is refused, since the user expects one of it. */
static bool check_option_applies(void *context, const struct option_group *group,
                                 const struct option_spec *spec, struct bytes value, struct error *error)
{
    (void)value;
    static const char *const for_merge[] = {"merge",  "format",     "title", "total",
                                            "output", "max-memory", "sql",   NULL};
    static const char *const for_ping[] = {"ping",    "server",   "token-file",   "tls-ca",        "tls-cert",
                                           "tls-key", "tls-name", "servers-from", "all-addresses", NULL};
    static const char *const for_layouts[] = {"list-layouts", "check-layouts", "layouts", NULL};
    static const char *const not_for_web[] = {"file",      "files0-from", "sql",        "output", "watch",
                                              "merge",     "ping",        "format",     "shard",  "title",
                                              "mergeable", "pass",        "list-files", "fields", NULL};
    const struct command *command = context;
    if (command->action == ACTION_WEB && is_one_of(spec->name, not_for_web))
        return error_set(error, "--%s cannot go with --web", spec->name);
    bool limits_sql = command->sql && strcmp(spec->name, "timeout") == 0;
    if (command->action == ACTION_MERGE && !is_one_of(spec->name, for_merge) && !limits_sql)
        return error_set(
            error,
            "--%s cannot go with --merge, which takes only --format, --title, --total, --output, "
            "--max-memory, and --sql with its --timeout",
            spec->name);
    if (command->action == ACTION_PING && !is_one_of(spec->name, for_ping))
        return error_set(
            error, "--%s cannot go with --ping, which takes only the options that say how to reach a daemon",
            spec->name);
    bool is_of_layouts = command->action == ACTION_LIST_LAYOUTS || command->action == ACTION_CHECK_LAYOUTS;
    if (is_of_layouts)
        return is_one_of(spec->name, for_layouts) ||
               error_set(error,
                         "--%s cannot go with --list-layouts or --check-layouts, which take only --layouts",
                         spec->name);
    if (command->client.addresses.count > 0 && group->specs == engine_options &&
        strcmp(spec->name, "max-memory") != 0)
        return error_set(error, "--%s cannot go with --server: it is the daemon's to set", spec->name);
    return true;
}

static size_t standard_inputs_in(const struct string_list *paths)
{
    size_t count = 0;
    for (size_t i = 0; i < paths->count; i++)
        count += bytes_equal(paths->items[i], bytes_of("-"));
    return count;
}

/* Leaves the paths to count in the query, or in the list, and reads the files that expressions name. */
static bool settle_paths(struct command *command, struct error *error)
{
    struct string_list *paths = &command->query.paths;
    if (command->path_list && paths->count)
        return error_set(error, "--files0-from cannot go with paths on the command line, such as '%s'",
                         excerpt_of(paths->items[0]).text);
    if (!command->path_list && paths->count == 0 && !string_list_add(paths, bytes_of("-")))
        return error_no_memory(error);
    bool list_is_standard_input = command->path_list && strcmp(command->path_list, "-") == 0;
    if (standard_inputs_in(&command->pattern_files) && (list_is_standard_input || standard_inputs_in(paths)))
        return error_set(error, "-f - has used up standard input; name the paths to count");
    if (!lists_add_values(&command->query, &command->value_files, &command->list_memory, error))
        return false;
    if (standard_inputs_in(&command->value_files) &&
        (list_is_standard_input || standard_inputs_in(paths) || standard_inputs_in(&command->pattern_files)))
        return error_set(error,
                         "standard input can be read only once, and @- takes it; name the other files");
    if (!command->path_list)
        return true;
    struct error cause;
    /* A list can be read as the count goes only if it is needed once. */
    bool is_read_now = command->action != ACTION_COUNT || command->query.events.examples.tails ||
                       query_seeks_suspects(&command->query);
    bool good = is_read_now
                    ? lists_add_paths(&command->query, command->path_list, &command->list_memory, &cause)
                    : lists_check_readable(command->path_list, &cause);
    command->has_read_list = is_read_now;
    return good || error_set(error, "--files0-from: %s", cause.text);
}

static bool load_catalog(struct command *command, struct error *error)
{
    command->engine.catalog = command->catalog = catalog_new(&command->engine.layout_directories, error);
    return command->catalog != NULL;
}

static bool load_geoip(struct command *command, struct error *error)
{
    struct engine_settings *engine = &command->engine;
    if (engine->geoip_paths.count == 0 || !geoip_is_needed(&command->query))
        return true;
    engine->geoip = geoip_open(&engine->geoip_paths, error);
    geoip_attach(engine->geoip, &command->query);
    return engine->geoip != NULL;
}

/* The query is finished. */
static bool settle_examples(struct command *command, struct error *error)
{
    struct query *query = &command->query;
    struct example_options *examples = &query->events.examples;
    const char *other = command->watch_ms               ? "--watch"
                        : command->printing.output_path ? "--output"
                        : query->is_mergeable           ? "--mergeable"
                                                        : NULL;
    if (examples->tails && other)
        return error_set(error, "--tail cannot go with %s", other);
    if (examples->tails && standard_inputs_in(&query->paths))
        return error_set(error, "--tail follows files; for standard input, give --show all");
    if (examples->tails && !roots_check_tail(NULL, &query->paths, error))
        return false;
    if (query->events.pass != PASS_ANY)
        return error_set(error, "--pass is for a client to tell a daemon");
    /* What is to be merged must be in the state. */
    bool is_kept = query->format == FORMAT_HTML || query->is_mergeable ||
                   (query->shard.count && query->format == FORMAT_JSON);
    examples->is_streamed = examples->tails || (examples->show == QUERY_SHOW_ALL && !is_kept);
    examples->has_levels |=
        query_lists_events(query) && examples->columns.count == 0 && printer_has_colours(&command->printing);
    return true;
}

static bool check_local(const struct command *command, struct error *error)
{
    if (command->client.token_path)
        return error_set(error, "--token-file needs --server");
    if (command->client.takes_all_addresses)
        return error_set(error, "--all-addresses needs --server");
    return !client_settings_have_tls(&command->client) || error_set(error, "the --tls options need --server");
}

static bool finish_count(struct command *command, struct error *error)
{
    struct query *query = &command->query;
    if (!check_local(command, error) || !settle_paths(command, error) || !query_finish(query, error) ||
        !settle_examples(command, error))
        return false;
    if (query->shard.count && standard_inputs_in(&query->paths))
        return error_set(error, "--shard cannot share out standard input; name the paths to count");
    scan_limits_set_defaults(&query->limits);
    command->printing.only_standard_input = query->paths.count == 1 && standard_inputs_in(&query->paths);
    return !query_reads_events(query) || (load_catalog(command, error) && load_geoip(command, error));
}

static bool finish_asking(struct command *command, struct error *error)
{
    const struct string_list *paths = &command->query.paths;
    if (!settle_paths(command, error) || !query_finish(&command->query, error) ||
        !settle_examples(command, error) || !servers_settle_query(&command->client, &command->query, error))
        return false;
    /* A daemon's reply has no room for the mark under a mistake. */
    if (!lowering_check(&command->query, error))
        return false;
    if (standard_inputs_in(paths))
        return error_set(error, "--server cannot count standard input; name paths on the daemon's host");
    command->names_servers = servers_are_named(&command->client, &command->query);
    return true;
}

/* The query is only the page's first view, but a mistake in it is best told here. */
static bool finish_web(struct command *command, struct error *error)
{
    struct query *query = &command->query;
    if (standard_inputs_in(&query->paths))
        return error_set(error, "--web cannot read standard input again for each view; save it to a file");
    if (query->paths.count == 0 && !string_list_add(&query->paths, bytes_of(".")))
        return error_no_memory(error);
    return settle_paths(command, error) && query_finish(query, error) &&
           (command->client.addresses.count > 0 ? servers_settle_query(&command->client, query, error)
                                                : check_local(command, error)) &&
           lowering_check(query, error);
}

static bool prepare_watch(struct command *command, struct error *error)
{
    bool reads_list =
        command->action == ACTION_COUNT && command->path_list && strcmp(command->path_list, "-") == 0;
    if (command->action == ACTION_COUNT && (reads_list || standard_inputs_in(&command->query.paths)))
        return error_set(error, "--watch cannot read standard input again; name the paths to count");
    if (command->engine.cache_bytes == 0)
        command->engine.cache_bytes = WATCH_CACHE_BYTES;
    return true;
}

static bool finish_ping(const struct command *command, struct error *error)
{
    if (command->client.addresses.count == 0)
        return error_set(error, "--ping needs --server");
    return command->query.paths.count == 0 || error_set(error, "--ping takes no paths");
}

static bool finish_action(struct command *command, struct error *error)
{
    switch (command->action) {
    case ACTION_LIST_LAYOUTS:
    case ACTION_CHECK_LAYOUTS:
        return command->query.paths.count == 0
                   ? load_catalog(command, error)
                   : error_set(error, "--list-layouts and --check-layouts take no paths; --layouts names a "
                                      "directory of descriptions");
    case ACTION_COUNT:
        return finish_count(command, error);
    case ACTION_ASK_SERVER:
        return finish_asking(command, error);
    case ACTION_WEB:
        return finish_web(command, error);
    case ACTION_PING:
        return finish_ping(command, error);
    default:
        return command->query.paths.count > 0
                   ? query_check_title(&command->query, error)
                   : error_set(error, "--merge needs the files that hold the shards' results");
    }
}

static bool check_output(const struct command *command, struct error *error)
{
    const char *output = command->printing.output_path;
    if (!output)
        return true;
    struct string_list others = {0};
    const char *const named[] = {command->path_list, command->client.token_path,
                                 command->client.tls.certificate, command->client.tls.key,
                                 command->client.tls.authorities};
    bool good = true;
    for (size_t i = 0; good && i < LENGTH_OF(named); i++)
        good = !named[i] || string_list_add(&others, bytes_of(named[i])) || error_no_memory(error);
    good = good && output_check_apart(output, &command->query.paths, error) &&
           output_check_apart(output, &command->pattern_files, error) &&
           output_check_apart(output, &command->value_files, error) &&
           output_check_apart(output, &command->engine.geoip_paths, error) &&
           output_check_apart(output, &command->client.list_paths, error) &&
           output_check_apart(output, &others, error);
    string_list_fini(&others);
    return good;
}

static bool take_timeout(void *timeout_ms, const struct option_group *group, const struct option_spec *spec,
                         struct bytes value, struct error *error)
{
    (void)group;
    return strcmp(spec->name, "timeout") != 0 || spec->store(spec, timeout_ms, value, error);
}

/* Pattern files are read as the options are parsed, so --timeout is looked up before that. The parse itself
 * reports what is wrong with the arguments. */
static void limit_reading_time(const struct command *command, int argc, char **argv)
{
    uint64_t timeout_ms = 0;
    (void)command_visit_options(argc, argv, take_timeout, &timeout_ms, &(struct error){0});
    if (timeout_ms)
        whole_file_set_deadline(command->start_ns + timeout_ms * NS_PER_MS);
}

bool command_parse(struct command *command, int argc, char **argv, struct error *error)
{
    *command = (struct command){.start_ns = clock_now_ns()};
    query_init(&command->query);
    const struct option_groups groups = groups_of(command);
    limit_reading_time(command, argc, argv);
    if (!options_parse_argv(groups.items, LENGTH_OF(groups.items), argc, argv, &command->query.paths, error))
        return false;
    command->action = action_of(command);
    if (command->action == ACTION_HELP || command->action == ACTION_VERSION)
        return true;
    if (command->action != ACTION_COUNT &&
        !command_visit_options(argc, argv, check_option_applies, command, error))
        return false;
    /* For a count the engine does this, but lists and databases are read before it starts. */
    if (command->action == ACTION_ASK_SERVER || command->action == ACTION_MERGE ||
        command->query.events.expression_count > 0) {
        uint64_t *memory_bytes = &command->engine.memory_bytes;
        *memory_bytes = *memory_bytes ? *memory_bytes : memory_available();
        quota_set_top(*memory_bytes, 0);
    }
    if (command->query.format == FORMAT_UNSET)
        command->query.format = command->query.is_mergeable ? FORMAT_JSON : FORMAT_TEXT;
    bool to_file = command->output_path && strcmp(command->output_path, "-") != 0;
    command->printing = (struct printer_settings){
        .format = command->query.format,
        .histogram = command->query.histogram,
        .has_path_list = command->path_list != NULL,
        .output_path = to_file ? command->output_path : NULL,
        .sql = command->sql,
        .deadline_ns =
            command->query.timeout_ms ? command->start_ns + command->query.timeout_ms * NS_PER_MS : 0,
    };
    return finish_action(command, error) && (!command->watch_ms || prepare_watch(command, error)) &&
           check_output(command, error);
}

void command_fini(struct command *command)
{
    free(command->engine.state_path);
    string_list_fini(&command->engine.layout_directories);
    string_list_fini(&command->engine.geoip_paths);
    catalog_free(command->catalog);
    geoip_free(command->engine.geoip);
    query_fini(&command->query);
    reservation_release(&command->list_memory);
    string_list_fini(&command->pattern_files);
    string_list_fini(&command->value_files);
    client_settings_fini(&command->client);
    free(command->path_list);
    free(command->output_path);
    free(command->sql);
}
