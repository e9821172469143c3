/* Shows what many daemons have answered as one result. Runs on the main thread. */
#include "server/cli/fleet.h"

#include <stdlib.h>

#include "server/cli/fleet_survey.h"
#include "server/system/interrupt.h"

struct fleet {
    struct server_list servers;
    struct link_credentials credentials;
    struct heading heading;
    struct quota group_quota;
    struct summary summary;
    struct survey survey;
};

bool fleet_is_needed(const struct client_settings *settings, const struct query *query)
{
    return settings->addresses.count > 1 || settings->list_paths.count > 0 || settings->takes_all_addresses ||
           query_groups_by(query, SCHEMA_SERVER_FIELD);
}

static bool prepare_result(struct fleet *fleet, const struct query *query)
{
    if (!heading_init(&fleet->heading, query) ||
        !summary_init(&fleet->summary, &fleet->heading, &fleet->group_quota))
        return false;
    fleet->heading.names_servers = true;
    const struct string_list *early = printer_warnings();
    for (size_t i = 0; i < early->count; i++)
        warnings_add_general(aggregate_warnings(fleet->summary.aggregate), "%s", string_list_text(early, i));
    return true;
}

static bool prepare(struct fleet *fleet, const struct client_settings *settings, const struct query *query,
                    const struct printer_settings *printing, struct error *error)
{
    if (!link_credentials_init(&fleet->credentials, settings, error) ||
        !server_list_init(&fleet->servers, settings, error))
        return false;
    struct survey *survey = &fleet->survey;
    *survey = (struct survey){query, &fleet->credentials, .summary = &fleet->summary};
    survey->respondents = calloc(fleet->servers.count, sizeof *survey->respondents);
    if (!survey->respondents || !prepare_result(fleet, query))
        return error_no_memory(error);
    for (; survey->count < fleet->servers.count; survey->count++)
        survey->respondents[survey->count].server = &fleet->servers.items[survey->count];
    survey->printer = printer_new(&fleet->heading, printing, error);
    return survey->printer != NULL;
}

/* A query that no daemon will take, as with a bad pattern, fails as it does in a local run. */
static bool check_query_was_taken(const struct survey *survey, struct error *error)
{
    for (size_t i = 0; i < survey->count; i++) {
        if (!survey->respondents[i].refused_query && !survey->respondents[i].is_repeated)
            return true;
    }
    *error = survey->refusal;
    return false;
}

static void add_outcomes(struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->survey.count; i++) {
        const struct respondent *respondent = &fleet->survey.respondents[i];
        if (respondent->outcome.status != STATUS_OK)
            fleet->summary.statuses[respondent->outcome.status]++;
    }
}

static void warn_of_old_daemons(struct fleet *fleet)
{
    size_t count = 0;
    for (size_t i = 0; i < fleet->survey.count; i++) {
        const struct respondent *respondent = &fleet->survey.respondents[i];
        count += respondent->is_old && !respondent->is_repeated && respondent->outcome.status == STATUS_OK;
    }
    if (count > 1)
        warnings_add_general(aggregate_warnings(fleet->summary.aggregate),
                             "%zu daemons are too old to say which they are, so one that was reached at two "
                             "addresses is counted twice",
                             count);
}

static bool print_rows(struct printer *printer, const struct respondent *respondent)
{
    struct bytes name = bytes_of(respondent->server->name);
    for (size_t i = 0; i < respondent->rows.count; i++) {
        struct row *row = respondent->rows.items[i];
        row->server = name;
        /* The daemon knows only that the connection was closed, and not why. */
        if (interrupt_reason() && row->status == STATUS_CANCELLED)
            row->detail = interrupt_reason();
        if (!printer_row(printer, row))
            return false;
    }
    const struct outcome *outcome = &respondent->outcome;
    return outcome->status == STATUS_OK ||
           printer_row(printer, &(struct row){name, .server = name, .format = RESULT_NO_FORMAT,
                                              .status = outcome->status, .detail = outcome->detail});
}

static enum exit_status print(struct fleet *fleet)
{
    const struct survey *survey = &fleet->survey;
    add_outcomes(fleet);
    warn_of_old_daemons(fleet);
    summary_finish(&fleet->summary);
    for (size_t i = 0; i < survey->count && print_rows(survey->printer, &survey->respondents[i]); i++)
        continue;
    return printer_end(survey->printer, &fleet->summary);
}

static void fleet_fini(struct fleet *fleet)
{
    printer_free(fleet->survey.printer);
    for (size_t i = 0; i < fleet->survey.count; i++)
        document_rows_fini(&fleet->survey.respondents[i].rows);
    free(fleet->survey.respondents);
    summary_fini(&fleet->summary);
    quota_fini(&fleet->group_quota);
    heading_fini(&fleet->heading);
    link_credentials_fini(&fleet->credentials);
    server_list_fini(&fleet->servers);
}

enum exit_status fleet_count(const struct client_settings *settings, const struct query *query,
                             const struct printer_settings *printing)
{
    struct fleet fleet = {0};
    struct scan_limits limits = query->limits;
    scan_limits_set_defaults(&limits);
    groups_quota_init(&fleet.group_quota, limits.group_bytes);
    struct error error;
    bool good = prepare(&fleet, settings, query, printing, &error) && survey_run(&fleet.survey, &error) &&
                check_query_was_taken(&fleet.survey, &error);
    enum exit_status status = good ? print(&fleet) : EXIT_CANNOT_RUN;
    /* This clears the progress line, so it comes before the message. */
    fleet_fini(&fleet);
    return good ? status : printer_fail(&error);
}
