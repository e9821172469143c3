/* Puts one query to many daemons from one poll(), and merges each reply as it comes. Private to the fleet. */
#ifndef HAYRAKE_CLI_FLEET_SURVEY_H
#define HAYRAKE_CLI_FLEET_SURVEY_H

#include "server/cli/printer.h"
#include "server/client/servers.h"
#include "server/result/document/document.h"

/* What has become of one daemon. */
struct respondent {
    const struct server *server;
    struct outcome outcome; /* a problem with the daemon as a whole */
    bool is_repeated;       /* another address leads to the same daemon */
    bool refused_query;     /* the problem is with the query itself, as the daemon says */
    bool is_old;            /* it is of the first release, which does not say which daemon it is */
    struct document_rows rows;

    /* Private. */
    struct survey_call *call; /* while it is being asked */
    char identity[2 * sizeof(struct sockaddr_storage) + 1];
    uint64_t files, bytes;
};

struct survey {
    const struct query *query;
    const struct link_credentials *credentials;
    struct printer *printer;        /* for progress */
    struct summary *summary;        /* gets every daemon's state and statuses */
    struct respondent *respondents; /* zeroed but for their servers */
    size_t count;
    struct error refusal; /* the words of the last daemon that refused the query */
};

/* Returns once every respondent has answered or failed. False if the survey itself could not go on. */
bool survey_run(struct survey *survey, struct error *error);

#endif
