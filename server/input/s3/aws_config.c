/* Reads the files of the AWS command line, and finds a setting. Runs on any thread. */
#include "server/input/s3/aws_config.h"

#include <pwd.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "proto/base/ascii.h"
#include "server/system/whole_file.h"

#define MAX_FILE_BYTES (4 * MIB)

/* Where the reading of a file has got to. */
struct config_reader {
    struct string_list *entries;
    bool has_only_profiles; /* so its sections do not say "profile" */
    struct buffer name;     /* of the entry in hand */
    size_t section_size;    /* of its start */
    size_t parent_size;     /* the same with a setting that has no value, under which others nest; or 0 */
    size_t parent_indent;
};

static struct bytes take_until_one_of(struct bytes *rest, const char *ends)
{
    size_t size = 0;
    while (size < rest->size && !byte_is_one_of(rest->data[size], ends))
        size++;
    struct bytes taken = bytes_first(*rest, size);
    *rest = bytes_after(*rest, size + (size < rest->size));
    return taken;
}

static void add_entry(struct config_reader *reader, struct bytes value)
{
    reader->name.failed |= !string_list_add(reader->entries, buffer_text_bytes(&reader->name)) ||
                           !string_list_add(reader->entries, value);
}

static void begin_section(struct config_reader *reader, struct bytes line)
{
    struct bytes name = without_blanks(take_until_one_of(&line, "]")), kind = bytes_of("profile");
    if (!reader->has_only_profiles && bytes_contain_one_of(name, " \t")) {
        kind = take_until_one_of(&name, " \t");
        name = after_blanks(name);
    }
    if (bytes_take_one_of(&name, "\"'"))
        name = take_until_one_of(&name, "\"'");
    buffer_truncate(&reader->name, 0);
    buffer_printf(&reader->name, "%.*s %.*s\n", (int)kind.size, (const char *)kind.data, (int)name.size,
                  (const char *)name.data);
    reader->section_size = reader->name.size;
    reader->parent_size = 0;
    add_entry(reader, bytes_of("exists"));
}

static void add_setting(struct config_reader *reader, struct bytes line, size_t indent)
{
    bool is_nested = reader->parent_size > 0 && indent > reader->parent_indent;
    buffer_truncate(&reader->name, is_nested ? reader->parent_size : reader->section_size);
    struct bytes name = without_blanks(take_until_one_of(&line, "=:")), value = after_blanks(line);
    for (size_t i = 0; i < name.size; i++)
        buffer_add_byte(&reader->name, ascii_lower(name.data[i]));
    add_entry(reader, value);
    if (is_nested)
        return;
    buffer_add_byte(&reader->name, '\n');
    reader->parent_size = value.size == 0 ? reader->name.size : 0;
    reader->parent_indent = indent;
}

static bool add_entries(struct config_reader *reader, struct bytes text)
{
    while (text.size > 0 && !reader->name.failed) {
        struct bytes whole = take_until_one_of(&text, "\r\n"), line = without_blanks(whole);
        if (bytes_take_prefix(&line, "["))
            begin_section(reader, line);
        else if (line.size > 0 && !byte_is_one_of(line.data[0], "#;") && reader->section_size > 0)
            add_setting(reader, line, (size_t)(line.data - whole.data));
    }
    return !reader->name.failed;
}

static void add_path(struct buffer *out, const char *path)
{
    struct passwd account, *found = NULL;
    char room[4 * KIB];
    const char *home = aws_variable("HOME");
    bool is_at_home = strncmp(path, "~/", 2) == 0;
    if (is_at_home && !home && getpwuid_r(geteuid(), &account, room, sizeof room, &found) == 0 && found)
        home = found->pw_dir;
    buffer_printf(out, "%s%s", is_at_home && home ? home : "", path + (is_at_home && home));
}

/* Like the AWS command line, it passes over a file that it may not read. */
static bool read_file(struct aws_config *config, const char *variable, const char *usual,
                      bool has_only_profiles, struct error *error)
{
    struct config_reader reader = {&config->entries, .has_only_profiles = has_only_profiles};
    struct buffer path = {0}, text = {0};
    add_path(&path, aws_variable(variable) ? aws_variable(variable) : usual);
    bool good = !path.failed || error_no_memory(error);
    if (good && access(buffer_text(&path), R_OK) == 0)
        good = whole_file_read_text(buffer_text(&path), MAX_FILE_BYTES, &text, error) &&
               (add_entries(&reader, buffer_bytes(&text)) || error_no_memory(error));
    buffer_fini(&reader.name);
    buffer_fini(&path);
    buffer_fini(&text);
    return good;
}

const char *aws_variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

static const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

/* The last one stands, so the file of credentials overrides the other. */
static const char *find_setting(const struct aws_config *config, const char *kind, const char *section,
                                const char *name)
{
    const struct string_list *entries = &config->entries;
    for (size_t end = entries->count; end >= 2; end -= 2) {
        struct bytes rest = entries->items[end - 2];
        if (bytes_take_prefix(&rest, kind) && bytes_take_prefix(&rest, section) &&
            bytes_take_prefix(&rest, "\n") && bytes_equal(rest, bytes_of(name)))
            return entries->items[end - 1].size > 0 ? string_list_text(entries, end - 1) : NULL;
    }
    return NULL;
}

const char *aws_profile_setting(const struct aws_config *config, const char *profile, const char *name)
{
    return find_setting(config, "profile ", profile, name);
}

const char *aws_setting(const struct aws_config *config, const char *variable, const char *name)
{
    return either(aws_variable(variable), aws_profile_setting(config, config->profile, name));
}

bool aws_has_profile(const struct aws_config *config, const char *profile)
{
    return aws_profile_setting(config, profile, "");
}

bool aws_is_true(const char *value)
{
    return value && strcasecmp(value, "true") == 0;
}

bool aws_is_region(struct bytes name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (!ascii_is_alnum(name.data[i]) && !byte_is_one_of(name.data[i], "-_"))
            return false;
    }
    return name.size > 0 && name.size < AWS_REGION_BYTES;
}

bool aws_config_read(struct aws_config *config, struct error *error)
{
    const char *named = either(aws_variable("AWS_PROFILE"), aws_variable("AWS_DEFAULT_PROFILE"));
    *config = (struct aws_config){.profile = either(named, "default")};
    if (!read_file(config, "AWS_CONFIG_FILE", "~/.aws/config", false, error) ||
        !read_file(config, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", true, error))
        return false;
    if (named && !aws_has_profile(config, named))
        return error_set(error, "the AWS profile '%s' is in neither the config file nor the credentials file",
                         excerpt_of(bytes_of(named)).text);
    config->authorities = aws_setting(config, "AWS_CA_BUNDLE", "ca_bundle");
    config->region = either(aws_variable("AWS_REGION"),
                            either(aws_setting(config, "AWS_DEFAULT_REGION", "region"), "us-east-1"));
    return aws_is_region(bytes_of(config->region)) ||
           error_set(error, "'%s' is not the name of a region", excerpt_of(bytes_of(config->region)).text);
}

void aws_config_fini(struct aws_config *config)
{
    string_list_fini(&config->entries);
}

static const char *find_endpoint_url(const struct aws_config *config, const char *service)
{
    if (aws_is_true(
            aws_setting(config, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls")))
        return NULL;
    bool is_s3 = strcmp(service, "s3") == 0;
    const char *url = either(aws_variable(is_s3 ? "AWS_ENDPOINT_URL_S3" : "AWS_ENDPOINT_URL_STS"),
                             aws_variable("AWS_ENDPOINT_URL"));
    const char *services = aws_profile_setting(config, config->profile, "services");
    if (!url && services)
        url = find_setting(config, "services ", services, is_s3 ? "s3\nendpoint_url" : "sts\nendpoint_url");
    return either(url, aws_profile_setting(config, config->profile, "endpoint_url"));
}

/* The URL is not shown, since it may hold a password. */
bool aws_find_endpoint(const struct aws_config *config, const char *service, struct aws_endpoint *endpoint,
                       struct error *error)
{
    *endpoint = (struct aws_endpoint){
        service, bytes_of("https://"),
        .is_fips = aws_is_true(aws_setting(config, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint")),
        .is_dual_stack =
            aws_is_true(aws_setting(config, "AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint"))};
    const char *url = find_endpoint_url(config, service);
    if (!url)
        return true;
    struct bytes place = without_blanks(bytes_of(url));
    if (!equal_in_any_case(bytes_first(place, endpoint->scheme.size), endpoint->scheme))
        endpoint->scheme = bytes_of("http://");
    bool has_scheme = equal_in_any_case(bytes_first(place, endpoint->scheme.size), endpoint->scheme);
    endpoint->place = has_scheme ? bytes_after(place, endpoint->scheme.size) : (struct bytes){0};
    while (bytes_end_with(endpoint->place, bytes_of("/")))
        endpoint->place.size--;
    return (endpoint->place.size > 0 && !bytes_contain_one_of(endpoint->place, "@?# ")) ||
           error_set(error, "the endpoint (AWS_ENDPOINT_URL, or endpoint_url in the profile) must read "
                            "https://HOST[:PORT] or http://HOST[:PORT]");
}

void aws_add_place(struct buffer *out, const struct aws_endpoint *endpoint, const char *region)
{
    buffer_add(out, endpoint->place);
    if (endpoint->place.size > 0)
        return;
    bool is_in_china = strncmp(region, "cn-", 3) == 0, is_s3 = strcmp(endpoint->service, "s3") == 0;
    const char *domain = is_in_china ? "amazonaws.com.cn" : "amazonaws.com";
    if (endpoint->is_dual_stack && !is_s3)
        domain = is_in_china ? "api.amazonwebservices.com.cn" : "api.aws";
    buffer_printf(out, "%s%s%s.%s.%s", endpoint->service, endpoint->is_fips ? "-fips" : "",
                  endpoint->is_dual_stack && is_s3 ? ".dualstack" : "", region, domain);
}
