/* The access layout: the common and combined logs of nginx and Apache.
 *
 *     [host] client[, client...] ident user [time] "request" status bytes ["referer" "agent"] [pairs]
 */

#include "server/layouts/syntax/escapes.h"
#include "server/layouts/syntax/request_line.h"
#include "server/layouts/text/pairs.h"
#include "server/layouts/text/text_layouts.h"

#define REQUEST_FIELDS                                                                                       \
    (KNOWN_BIT(KNOWN_METHOD) | KNOWN_BIT(KNOWN_URL) | KNOWN_BIT(KNOWN_PATH) | KNOWN_BIT(KNOWN_PROTOCOL))
#define RESPONSE_FIELDS                                                                                      \
    (KNOWN_BIT(KNOWN_STATUS) | KNOWN_BIT(KNOWN_BYTES) | KNOWN_BIT(KNOWN_REFERER) | KNOWN_BIT(KNOWN_AGENT))
#define SENDER_FIELDS (KNOWN_BIT(KNOWN_HOST) | KNOWN_BIT(KNOWN_CLIENT) | KNOWN_BIT(KNOWN_USER))
#define USUAL_TIME_BYTES (sizeof "01/Mar/2026:10:00:00 +0000" - 1)
#define LONGEST_TIME_BYTES 48
#define STATUS_BYTES 3
/* The usual line is read eight bytes at a time, which may reach past its end. */
#define USUAL_SLACK_BYTES 16

struct access_layout {
    struct layout layout;
    bool has_virtual_hosts; /* a line may start with the server's name, even if that is an address */
};

ALWAYS_INLINE void put_unless_dash(struct scanner *scanner, enum known_field known, struct bytes value,
                                   bool has_escapes)
{
    if (scanner_wants(scanner, KNOWN_BIT(known)) && !is_dash(value))
        scanner_put_known(scanner, known, has_escapes ? decode_log_escapes(&scanner->arena, value) : value);
}

static void scan_request(struct scanner *scanner, struct bytes text)
{
    struct request_line request = request_split(text);
    scanner_put_known(scanner, KNOWN_METHOD, request.method);
    scanner_put_known(scanner, KNOWN_URL, request.url);
    if (scanner_wants(scanner, KNOWN_BIT(KNOWN_PATH)))
        scanner_put_known(scanner, KNOWN_PATH, request_path(request.url));
    scanner_put_known(scanner, KNOWN_PROTOCOL, request.protocol);
}

/* Takes a list of addresses off `rest`, and gives the first. */
static struct bytes take_client(struct bytes *rest)
{
    struct bytes first = take_word(rest);
    for (struct bytes word = first; word.size > 0 && word.data[word.size - 1] == ',';)
        word = take_word(rest);
    return take_until(&first, ',');
}

/* Whether a client, an ident and a user follow the first word. Otherwise further words are a user's name. */
static bool has_word_before_client(struct bytes sender)
{
    struct bytes first = take_word(&sender), second = take_client(&sender);
    if (first.size == 0 || first.data[first.size - 1] == ',' || is_dash(second))
        return false;
    take_word(&sender);
    return take_word(&sender).size > 0;
}

/* kubectl and docker can put a pod's name in brackets and a time before each line. */
static struct bytes after_collector_prefix(struct bytes line)
{
    struct bytes rest = line = after_service_name(line), word = take_word(&rest);
    if (bytes_start_with(word, bytes_of("[pod/"))) {
        line = rest;
        word = take_word(&rest);
    }
    bool is_time = word.size > 10 && word.data[10] == 'T' && time_size_at(word) == word.size;
    return is_time ? rest : line;
}

static void scan_unusual_sender(const struct layout *layout, struct scanner *scanner, struct bytes rest)
{
    rest = after_collector_prefix(without_colours(&scanner->arena, rest));
    struct bytes client = {0};
    if (has_word_before_client(rest)) {
        struct bytes first = take_word(&rest);
        if (((const struct access_layout *)layout)->has_virtual_hosts || !request_is_bare_address(first))
            put_unless_dash(scanner, KNOWN_HOST, request_without_port(first), false);
        else
            client = take_until(&first, ',');
    }
    struct bytes listed = take_client(&rest);
    put_unless_dash(scanner, KNOWN_CLIENT, request_client(client.data ? client : listed), false);
    /* lighttpd writes the virtual host in the ident's place. */
    struct bytes ident = take_word(&rest), user = without_blanks(rest);
    if (find_byte(ident, '.') && !request_is_bare_address(ident))
        scanner_put_known(scanner, KNOWN_HOST, request_without_port(ident));
    if (user.size > 0)
        put_unless_dash(scanner, KNOWN_USER,
                        bytes_equal(user, bytes_of("\"\"")) ? bytes_first(user, 0) : user,
                        find_byte(user, '\\'));
}

/* Whether there is no space, comma or control byte. It may read the 16 bytes after the text. */
ALWAYS_INLINE bool is_one_word(struct bytes text)
{
    for (size_t at = 0; at < text.size; at += 16) {
        uint64_t first = load_eight(text.data + at), second = load_eight(text.data + at + 8);
        first = (first - EVERY_BYTE(',' + 1)) & ~first & EVERY_BYTE(0x80);
        second = (second - EVERY_BYTE(',' + 1)) & ~second & EVERY_BYTE(0x80);
        if (first | second)
            return at + (unsigned)(first ? __builtin_ctzll(first) : 64 + __builtin_ctzll(second)) / 8 >=
                   text.size;
    }
    return true;
}

/* Whether a colon is among the last eight bytes, as before a port. It may read the eight after the text. */
ALWAYS_INLINE bool may_have_port(struct bytes word)
{
    return bytes_before(word.size > 8 ? end_of(word) - 8 : word.data, ':') < 8;
}

/* `sender` is all that comes before the time. */
ALWAYS_INLINE void scan_sender(const struct layout *layout, struct scanner *scanner, struct bytes sender)
{
    size_t anonymous = strlen(" - - ");
    if (sender.size > anonymous && memcmp(end_of(sender) - anonymous, " - - ", anonymous) == 0 &&
        scanner->readable_end - end_of(sender) >= 16 &&
        is_one_word(bytes_first(sender, sender.size - anonymous)) &&
        !may_have_port(bytes_first(sender, sender.size - anonymous)))
        put_unless_dash(scanner, KNOWN_CLIENT, bytes_first(sender, sender.size - anonymous), false);
    else
        scan_unusual_sender(layout, scanner, sender);
}

/* The bracket that opens the time, if a time in brackets and a space come just before `quote`. */
static inline const uint8_t *time_bracket(const uint8_t *start, const uint8_t *quote)
{
    size_t before = (size_t)(quote - start);
    if (before < strlen("- [] ") || memcmp(quote - 2, "] ", 2) != 0)
        return NULL;
    if (before > USUAL_TIME_BYTES + 3 && quote[-(ptrdiff_t)USUAL_TIME_BYTES - 3] == '[')
        return quote - USUAL_TIME_BYTES - 3;
    size_t searched = before - 3 < LONGEST_TIME_BYTES ? before - 3 : LONGEST_TIME_BYTES;
    return memrchr(quote - 2 - searched, '[', searched);
}

ALWAYS_INLINE bool is_status(const uint8_t *at, const uint8_t *end)
{
    return end - at > STATUS_BYTES && ascii_is_digit(at[0]) && ascii_is_digit(at[1]) &&
           ascii_is_digit(at[2]) && at[STATUS_BYTES] == ' ';
}

/* Some servers do not escape a quote in the request, so the closing one is the one before the status. */
static inline const uint8_t *request_end(struct marks_view marks, const uint8_t *at, const uint8_t *end,
                                         bool *has_escapes)
{
    for (; (at = marks_closing_quote(marks, at, end, has_escapes)) < end; at++)
        if (end - at > 3 && at[1] == ' ' && (is_status(at + 2, end) || (at[2] == '-' && at[3] == ' ')))
            break;
    return at;
}

/* Scans a space and a quoted value, if they are next. Gives what follows, or NULL if the quote stays open. */
static inline const uint8_t *scan_quoted(struct scanner *scanner, struct marks_view marks,
                                         enum known_field known, const uint8_t *at, const uint8_t *end)
{
    if (end - at < 2 || memcmp(at, " \"", 2) != 0)
        return at;
    bool has_escapes = false;
    const uint8_t *quote = marks_closing_quote(marks, at + 2, end, &has_escapes);
    while (end - quote > 1 && quote[1] != ' ')
        quote = marks_closing_quote(marks, quote + 1, end, &has_escapes);
    put_unless_dash(scanner, known, bytes_between(at + 2, quote), has_escapes);
    return quote < end ? quote + 1 : NULL;
}

/* `at` is the status, which a space follows. */
static inline bool scan_response(struct scanner *scanner, struct marks_view marks, const uint8_t *at,
                                 const uint8_t *end)
{
    size_t status_size = *at == '-' || end - at <= STATUS_BYTES ? 1 : STATUS_BYTES;
    put_unless_dash(scanner, KNOWN_STATUS, (struct bytes){at, status_size}, false);
    const uint8_t *size = at + status_size + 1;
    at = skip_digits(size, end);
    at += at == size && at < end && *at == '-';
    if (at == size || (at < end && *at != ' '))
        return false;
    put_unless_dash(scanner, KNOWN_BYTES, bytes_between(size, at), false);
    at = scan_quoted(scanner, marks, KNOWN_REFERER, at, end);
    at = at ? scan_quoted(scanner, marks, KNOWN_AGENT, at, end) : NULL;
    if (at && at < end && (scanner->wants_pairs || scanner_wants_level(scanner)))
        pairs_scan(scanner, bytes_between(at, end));
    return at != NULL;
}

static bool scan_entry(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    if (!marks_cover(&scanner->quotes, text, scanner->readable_end))
        return false;
    struct marks_view marks = marks_view(&scanner->quotes);
    const uint8_t *end = end_of(text), *quote = text.data, *bracket = NULL;
    for (bool unused; (quote = marks_closing_quote(marks, quote, end, &unused)) < end; quote++)
        if ((bracket = time_bracket(text.data, quote)))
            break;
    if (!bracket)
        return false;
    if (scanner_wants(scanner, SENDER_FIELDS))
        scan_sender(layout, scanner, bytes_between(text.data, bracket));
    scanner_offer_own_time(scanner, bytes_between(bracket + 1, quote - 2));

    bool has_escapes = false;
    struct bytes request = bytes_between(quote + 1, request_end(marks, quote + 1, end, &has_escapes));
    if (end_of(request) == end)
        return false;
    if (scanner_wants(scanner, REQUEST_FIELDS))
        scan_request(scanner, has_escapes ? decode_log_escapes(&scanner->arena, request) : request);
    return scan_response(scanner, marks, end_of(request) + 2, end);
}

static __attribute__((noinline)) bool scan_any_entry(const struct layout *layout, struct scanner *scanner,
                                                     struct bytes text)
{
    return scan_entry(layout, scanner, text) ||
           scanner_retry_without_colours(layout, scanner, text, scan_entry);
}

/* Whether the eight bytes are a quote, a space, three digits, a space, and two others. */
ALWAYS_INLINE bool is_quote_and_status(const uint8_t *at)
{
    uint64_t differences = (load_eight(at) ^ UINT64_C(0x203030302022)) & UINT64_C(0xffffffffffff);
    return ((differences | (differences + UINT64_C(0x000606060000))) & UINT64_C(0xfff0f0f0ffff)) == 0;
}

/* Nearly every line has no escape up to its status, and ends with its size or with a closing quote. The
 * referer and the agent of such a line need no scanning to know that it fits. */
static bool scan(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    const uint8_t *end = end_of(text);
    if (scanner_wants(scanner, KNOWN_BIT(KNOWN_REFERER) | KNOWN_BIT(KNOWN_AGENT)) || scanner->wants_pairs ||
        scanner_wants_level(scanner) || scanner->readable_end - end < USUAL_SLACK_BYTES ||
        !marks_cover(&scanner->quotes, text, scanner->readable_end))
        return scan_any_entry(layout, scanner, text);
    struct marks_view marks = marks_view(&scanner->quotes);
    const uint8_t *opening = marks_next(marks, text.data);
    if (opening >= end || opening - text.data <= (ptrdiff_t)USUAL_TIME_BYTES + 3)
        return scan_any_entry(layout, scanner, text);
    const uint8_t *bracket = opening - USUAL_TIME_BYTES - 3, *closing = marks_next(marks, opening + 1);
    if (*bracket != '[' || memcmp(opening - 2, "] ", 2) != 0 || *opening != '"' || end - closing <= 6 ||
        !is_quote_and_status(closing))
        return scan_any_entry(layout, scanner, text);
    const uint8_t *size = closing + 6;
    size_t size_bytes = leading_digits(size) + (*size == '-');
    bool ends_in_quote = (end[-1] == '"') & (end[-2] != ' ') & (end[-2] != '\\');
    if (size_bytes == 0 ||
        !(size + size_bytes == end || (ends_in_quote && size + size_bytes < end && size[size_bytes] == ' ')))
        return scan_any_entry(layout, scanner, text);

    if (scanner_wants(scanner, SENDER_FIELDS))
        scan_sender(layout, scanner, bytes_between(text.data, bracket));
    scanner_offer_own_time(scanner, (struct bytes){bracket + 1, USUAL_TIME_BYTES});
    if (scanner_wants(scanner, REQUEST_FIELDS))
        scan_request(scanner, bytes_between(opening + 1, closing));
    scanner_put_known(scanner, KNOWN_STATUS, (struct bytes){closing + 2, STATUS_BYTES});
    put_unless_dash(scanner, KNOWN_BYTES, (struct bytes){size, size_bytes}, false);
    return true;
}

/* A word that ends in a colon shows a syslog heading, so the line is syslog's. The exceptions are an IPv6
 * address and "unix:", nginx's name for a client on a Unix socket. */
static bool is_sender(struct bytes sender)
{
    size_t words = 0;
    for (struct bytes word; (word = take_client(&sender)).size > 0; words++)
        if (word.data[word.size - 1] == ':' && !request_is_bare_address(word) &&
            !bytes_equal(word, bytes_of("unix:")))
            return false;
    return words >= 2 && words <= 6;
}

/* The bracket of the first `] "`, or NULL. With so short a text, memmem() takes longer to start. */
static const uint8_t *find_end_of_time(struct bytes line)
{
    const uint8_t *end = end_of(line);
    for (const uint8_t *at = line.data; (at = find_byte(bytes_between(at, end), ']')); at++)
        if (bytes_start_with(bytes_between(at, end), bytes_of("] \"")))
            return at;
    return NULL;
}

/* What comes before the time of an entry, or NULL `data` if the line is none. */
static struct bytes sender_of_entry(struct bytes line)
{
    const uint8_t *end = end_of(line), *at = find_end_of_time(line);
    line = at ? after_collector_prefix(line) : line;
    const uint8_t *bracket = at && at > line.data ? time_bracket(line.data, at + 2) : NULL;
    if (!bracket || !is_sender(bytes_between(line.data, bracket)) ||
        !find_byte(bytes_between(bracket, at), ':'))
        return (struct bytes){0};
    for (at += 3; (at = find_byte(bytes_between(at, end), '"')); at++)
        if (end - at >= 2 && at[1] == ' ' && is_status(at + 2, end))
            return bytes_between(line.data, bracket);
    return (struct bytes){0};
}

bool access_is_entry(struct bytes line)
{
    return sender_of_entry(line).data != NULL;
}

static enum vote vote(struct bytes line, void *context)
{
    bool *has_virtual_hosts = context;
    struct bytes sender = sender_of_entry(line);
    if (!sender.data)
        return VOTE_NO;
    *has_virtual_hosts |= has_word_before_client(sender) && !request_is_bare_address(take_word(&sender));
    return VOTE_YES;
}

static const struct access_layout model = {
    .layout = {
        .traits = {.name = "access", .misfit = "in the format of an access log", .has_no_levels = true},
        .known_fields = SENDER_FIELDS | REQUEST_FIELDS | RESPONSE_FIELDS,
        .sparse_fields = KNOWN_BIT(KNOWN_HOST),
        .may_mix = true,
        .scan = scan}};
const struct layout *const access_layout = &model.layout;

const struct layout *access_detect(struct bound_profile *profile, const struct sample *sample, bool is_forced)
{
    struct access_layout found = model;
    bool is_access = sample_vote(sample, vote, &found.has_virtual_hosts);
    return is_access || is_forced ? layout_new(profile, &found.layout, sizeof found) : NULL;
}
