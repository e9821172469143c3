/* Voting among a sample's lines. Any thread. */
#include "server/layouts/scan/sample.h"

#include "server/layouts/syntax/escapes.h"
#include "server/layouts/syntax/words.h"

/* A lead of this many lines ends the vote, so that a small file is not parsed twice over. */
#define DECISIVE_LEAD 16

void sample_set_text(struct sample *sample, struct bytes text, const struct kernels *kernels)
{
    sample->text = text;
    sample->has_colours = find_byte(text, ESCAPE_BYTE) != NULL;
    sample->line_count = text.size > 0 ? kernels->count_byte(text.data, text.size - 1, '\n') + 1 : 0;
}

struct sample sample_of_payloads(const struct sample *frames, struct bytes payloads,
                                 struct sample_times *times, const struct kernels *kernels)
{
    struct sample sample = *frames;
    sample_set_text(&sample, sample.uncut = payloads, kernels);
    sample.is_mid_line = payloads.size > 0 && end_of(payloads)[-1] != '\n';
    sample.is_payload = true;
    sample.times = times;
    return sample;
}

static struct bytes take_plain_line(const struct sample *sample, struct bytes *rest)
{
    return sample->has_colours ? without_colours(sample->scratch, take_line(rest)) : take_line(rest);
}

bool sample_vote(const struct sample *sample, line_voter *voter, void *context)
{
    size_t ayes = 0, noes = 0, left = sample->line_count;
    for (struct bytes rest = sample->text; left > 0 && ayes < noes + DECISIVE_LEAD && noes <= ayes + left;
         left--) {
        struct bytes line = take_plain_line(sample, &rest);
        if (is_blank_line(line))
            continue;
        enum vote vote = voter(line, context);
        ayes += vote == VOTE_YES;
        noes += vote == VOTE_NO && !ascii_is_blank(line.data[0]);
    }
    return ayes > 0 && ayes >= noes;
}

const struct sample_times *sample_line_times(const struct sample *sample)
{
    struct sample_times *times = sample->times;
    if (!times->is_done)
        times->are_found = time_profile_lines(&times->profile, sample->rules, sample->text);
    times->is_done = true;
    return times;
}

size_t sample_probes(const struct sample *sample, struct bytes probes[SAMPLE_PROBES])
{
    static const size_t eighths[SAMPLE_PROBES] = {0, 4, 7};
    size_t count = 0;
    for (struct bytes rest = sample->text; count < SAMPLE_PROBES && rest.size > 0;) {
        size_t left = sample->text.size - sample->text.size / 8 * eighths[count];
        if (left < rest.size) {
            rest = bytes_after(rest, rest.size - left - 1);
            take_line(&rest);
        }
        struct bytes line = take_plain_line(sample, &rest);
        if (line.size > 0 && !ascii_is_blank(line.data[0]))
            probes[count++] = line;
    }
    return count;
}

struct bytes after_service_name(struct bytes line)
{
    const uint8_t *space = find_byte(line, ' ');
    if (!space || space == line.data)
        return line;
    struct bytes rest = bytes_between(skip_blanks(space, end_of(line)), end_of(line));
    if (!bytes_take_prefix(&rest, "| "))
        return line;
    for (const uint8_t *at = line.data; at < space; at++)
        if (!ascii_is_alnum(*at) && !byte_is_one_of(*at, "_.-@"))
            return line;
    return rest;
}
