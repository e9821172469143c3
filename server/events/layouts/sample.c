/* Voting among a sample's lines. Any thread. */
#include "server/events/layouts/sample.h"

#include "server/events/layouts/escapes.h"
#include "server/events/layouts/words.h"

/* A lead of this many lines ends the vote, so that a small file is not parsed twice over. */
#define DECISIVE_LEAD 32

bool sample_vote(const struct sample *sample, line_voter *voter, void *context)
{
    size_t ayes = 0, noes = 0;
    for (struct bytes rest = sample->text; rest.size > 0 && ayes < noes + DECISIVE_LEAD;) {
        struct bytes line = without_colours(sample->scratch, take_line(&rest));
        if (is_blank_line(line))
            continue;
        enum vote vote = voter(line, context);
        ayes += vote == VOTE_YES;
        noes += vote == VOTE_NO && !ascii_is_blank(line.data[0]);
    }
    return ayes > 0 && ayes >= noes;
}

struct bytes after_service_name(struct bytes line)
{
    size_t size = 0;
    while (size < line.size && (ascii_is_alnum(line.data[size]) || byte_is_one_of(line.data[size], "_.-@")))
        size++;
    if (size == 0 || size == line.size || line.data[size] != ' ')
        return line;
    struct bytes rest = bytes_between(skip_blanks(line.data + size, end_of(line)), end_of(line));
    return bytes_take_prefix(&rest, "| ") ? rest : line;
}
