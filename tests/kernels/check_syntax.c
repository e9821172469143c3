/* check_syntax TIER [SEED]: compares the kernels of key_index.h, unquote and sixteen.h with models that take
 * one byte at a time, since the scalar tier has none of them. It prints the tier really chosen, and needs
 * only the C library, as check_kernels.c does. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "kernels/key_index.h"
#include "kernels/sixteen.h"
#include "proto/base/bytes.h"

#define STEP ((size_t)KEY_INDEX_STEP_BYTES)
#define MOST_STEPS ((size_t)1023)
#define ROOM_BYTES ((size_t)(256 * KIB))
/* The masks are written a vector at a time, and the widest has this many steps. */
#define MASK_STEPS ((size_t)8)
#define EXIT_NO_SUCH_TIER 3

static struct kernels tested;
static const char *current_check;
/* Each lies between two pages that cannot be touched. */
static uint8_t *text_room, *out_room, *fault_room, *run_room;
static uint8_t text[ROOM_BYTES];

static void expect(bool holds, const char *what, size_t at)
{
    if (holds)
        return;
    printf("%s: %s at offset %zu, the last of these bytes:\n", current_check, what, at);
    for (size_t i = at > 3 * STEP ? at - 3 * STEP : 0; i <= at; i++)
        printf(text[i] >= ' ' && text[i] <= '~' ? "%c" : "<%02x>", text[i]);
    putchar('\n');
    exit(1);
}

static size_t below(size_t limit)
{
    return (size_t)random() % limit;
}

static bool is_among(uint8_t byte, const char *set)
{
    return byte != 0 && strchr(set, byte);
}

/* ---- The models ---- */

struct verdict {
    bool is_stop, is_fault, is_in_run;
};

/* A stretch of bytes that a rule passes over. */
struct passage {
    bool is_open;
    size_t origin;
};

/* What the bytes so far have left. Each model uses the parts that it needs. */
struct model {
    const struct key_prints *prints;
    size_t at;
    bool is_escaped, is_inside;
    struct passage key, gap, whole, fraction;
    bool follows_scalar, refuses_digit, needs_digit;
    bool follows_word, follows_key, follows_string;
};

typedef struct verdict byte_model(struct model *model, uint8_t byte);

static void open_if(struct passage *passage, bool opens, size_t at)
{
    if (opens)
        *passage = (struct passage){true, at};
}

/* Whether the passage ends at this byte. One that fills a step after its first is given up, as a fault. */
static bool ends(struct passage *passage, bool goes_on, size_t at, struct verdict *verdict)
{
    bool was_open = passage->is_open, fills_step = at % STEP == STEP - 1 && at - passage->origin >= STEP;
    verdict->is_fault |= was_open && goes_on && fills_step;
    passage->is_open = was_open && goes_on && !fills_step;
    return was_open && !goes_on;
}

static bool fits_prints(const struct key_prints *prints, const uint8_t *key)
{
    return prints->buckets[0][key[0] % 16] & prints->buckets[1][key[1] % 16] &
           prints->buckets[2][key[2] % 16];
}

/* Whether the byte opens or closes a string. */
static bool pass_quote(struct model *model, uint8_t byte)
{
    bool is_quote = byte == '"' && !model->is_escaped;
    model->is_inside ^= is_quote;
    model->is_escaped = byte == '\\' && !model->is_escaped;
    return is_quote;
}

static void model_number(struct model *model, uint8_t byte, bool is_scalar, struct verdict *verdict)
{
    bool starts = is_scalar && !model->follows_scalar, is_digit = is_scalar && is_among(byte, "0123456789");
    verdict->is_fault |= is_digit ? model->refuses_digit : model->needs_digit;
    open_if(&model->whole, starts, model->at);
    bool ends_whole = ends(&model->whole, is_digit, model->at, verdict);
    bool ends_fraction = ends(&model->fraction, is_digit, model->at, verdict);
    bool is_point = ends_whole && is_scalar && byte == '.';
    open_if(&model->fraction, is_point, model->at);
    verdict->is_stop |= is_scalar && !is_point && (ends_whole || ends_fraction);
    model->refuses_digit = starts && is_among(byte, "0.");
    model->needs_digit = is_point;
    model->follows_scalar = is_scalar;
}

static struct verdict model_json(struct model *model, uint8_t byte)
{
    bool is_escaped_letter = model->is_escaped && !is_among(byte, "\"\\"), is_quote = pass_quote(model, byte);
    bool is_outside = !model->is_inside && !is_quote, opens_string = is_quote && model->is_inside;
    bool is_blank = is_outside && is_among(byte, " \t\r\n"), is_mark = is_outside && is_among(byte, "{}[],:");
    bool is_scalar = is_outside && !is_blank && !is_mark, is_in_key = model->key.is_open && !is_mark;
    struct verdict verdict = {
        .is_stop = is_escaped_letter || (is_mark && is_among(byte, "{}[]")) ||
                   (is_in_key && opens_string && fits_prints(model->prints, text + model->at + 1)),
        .is_fault = (byte < ' ' && !is_blank) || (is_in_key && (is_scalar || byte == '\\')),
        .is_in_run = is_scalar || (model->is_inside && byte != '\\')};
    bool ends_key = ends(&model->key, !is_mark, model->at, &verdict);
    bool is_due = ends(&model->gap, is_blank, model->at, &verdict);
    bool starts = opens_string || (is_scalar && !model->follows_scalar) || (is_mark && is_among(byte, "{["));
    verdict.is_fault |= ends_key != (is_mark && byte == ':') || is_due != starts;
    open_if(&model->key, is_mark && is_among(byte, "{[,"), model->at);
    open_if(&model->gap, is_mark && is_among(byte, "{[,:"), model->at);
    model_number(model, byte, is_scalar, &verdict);
    return verdict;
}

static struct verdict model_logfmt(struct model *model, uint8_t byte)
{
    bool is_quote = pass_quote(model, byte), closes_string = is_quote && !model->is_inside;
    bool is_blank = !model->is_inside && is_among(byte, " \t\r\n"),
         starts = !is_blank && !model->follows_word;
    struct verdict verdict = {.is_stop = starts && fits_prints(model->prints, text + model->at),
                              .is_fault = (byte < ' ' && !is_blank) || (starts && byte == '=')};
    open_if(&model->key, starts, model->at);
    bool ends_key = ends(&model->key, !is_blank && !is_among(byte, "=\"\\"), model->at, &verdict);
    verdict.is_fault |= (ends_key && byte != '=') || (model->follows_string && !is_blank) ||
                        (model->follows_key ? byte == '\'' : is_quote && model->is_inside);
    verdict.is_in_run = !is_blank && !ends_key && !closes_string && !(model->is_inside && byte == '\\');
    model->follows_word = !is_blank;
    model->follows_key = ends_key;
    model->follows_string = closes_string;
    return verdict;
}

/* ---- The comparisons ---- */

/* Copies the text to one end of its room or the other. */
static const uint8_t *against_guard(size_t size)
{
    return memcpy(text_room + (below(4) ? ROOM_BYTES - size : 0), text, size);
}

static bool has_bit(const uint8_t *mask, size_t at)
{
    return mask[at / 8] >> at % 8 & 1;
}

/* Only the first `judged` bytes are compared. */
static void compare_index(key_index_kernel *kernel, byte_model *judge, size_t steps, size_t judged)
{
    static struct verdict wanted[MOST_STEPS * STEP];
    struct key_prints prints;
    for (size_t i = 0, is_full = below(3) == 0; i < sizeof prints; i++)
        prints.buckets[i / 16][i % 16] = (uint8_t)(is_full ? 1 : random() & random() >> 8);
    size_t most_stops = steps * STEP - judged;
    for (struct model model = {.prints = &prints}; model.at < judged; model.at++) {
        wanted[model.at] = judge(&model, text[model.at]);
        most_stops += wanted[model.at].is_stop |= wanted[model.at].is_fault;
    }
    size_t mask_bytes = (steps + MASK_STEPS - 1) / MASK_STEPS * MASK_STEPS * STEP / 8;
    struct key_index index = {(uint16_t *)(void *)(out_room + ROOM_BYTES) - most_stops -
                                  KEY_INDEX_SPARE_STOPS,
                              fault_room + ROOM_BYTES - mask_bytes, run_room + ROOM_BYTES - mask_bytes};
    size_t count = kernel(against_guard(steps * STEP + KEY_INDEX_AHEAD_BYTES), steps, &prints, &index);
    size_t next = 0;
    for (size_t at = 0; at < judged; at++) {
        bool is_stop = next < count && index.stops[next] == at;
        next += is_stop;
        expect(has_bit(index.faults, at) == wanted[at].is_fault, "the faults differ", at);
        expect(has_bit(index.runs, at) == wanted[at].is_in_run, "the runs differ", at);
        expect(is_stop == wanted[at].is_stop, "the stops differ", at);
    }
    expect(judged < steps * STEP || next == count, "there are more stops", judged);
}

static void compare_indexes(size_t steps)
{
    compare_index(tested.index_json, model_json, steps, steps * STEP);
    compare_index(tested.index_logfmt, model_logfmt, steps, steps * STEP);
}

static void compare_unquote(size_t size)
{
    size_t readable = size + (size_t)UNQUOTE_SLACK_BYTES;
    uint8_t *start = out_room + (below(4) ? ROOM_BYTES - readable : 0), *end = start;
    size_t taken = tested.unquote(against_guard(readable), size, &end), at = 0;
    expect(taken < size + UNQUOTE_STEP_BYTES, "unquote takes too much", size);
    for (; at < taken; at++) {
        bool is_undone = text[at] == '\\' && is_among(text[at + 1], "\"\\");
        expect(is_undone || (text[at] >= ' ' && !is_among(text[at], "\"\\")), "unquote does not stop", at);
        at += is_undone;
        expect(at == taken || (start < end && *start++ == text[at]), "unquote writes another byte", at);
    }
    expect(start == end, "unquote writes too much", taken);
    bool must_stop =
        text[at] < ' ' || text[at] == '"' || (text[at] == '\\' && !is_among(text[at + 1], "\"\\"));
    expect(taken >= size || (at == taken && must_stop), "unquote stops early", taken);
}

/* ---- The texts ---- */

/* Fills at least `size` bytes with pieces, which `list` has with a bar after each. One piece in `rarity` has
 * a byte repeated, for up to three steps. */
static void fill_from(const char *list, size_t rarity, size_t size)
{
    const char *pieces[64];
    size_t count = 0;
    for (const char *piece = list; *piece; piece = strchr(piece, '|') + 1)
        pieces[count++] = piece;
    for (uint8_t *out = text; out < text + size;) {
        const char *piece = pieces[below(count)];
        size_t length = strcspn(piece, "|"), repeated = below(rarity) ? length : below(length);
        for (size_t i = 0; i < length; i++) {
            size_t times = i == repeated ? 1 + below(3 * STEP) : 1;
            out = (uint8_t *)memset(out, piece[i], times) + times;
        }
    }
}

static const char *const piece_lists[] = {
    ("\"k\":1,|\"key\": \"a b\",|\"\":0.25 ,|\"n\":-1e5,|\"t\":true,|\"o\":{|\"z\":null},|\"a\":[1,{}],|"
     "\"e\":\"\\\\\\\"\\n\",|\"x\":10}\n{|"),
    "k=1 |key=\"a b\" |e=\"\\\\\\\"\\n\" |n= |p=a\\b=c |q='x' |word |z=1\r\n|",
    "{|}|[|]|,|:|\"|\"a\"|\\|0|7|.|-|e| |\t|\r|\n|=|'|\x01|\x1f|\x7f|\xa2|\xdc|\xfb|",
    ":|,|0|1|9|.|.| |",
};

static void every_number_of_steps(void)
{
    for (size_t steps = 0; steps <= 70; steps++) {
        for (size_t i = 0; i < 3 * LENGTH_OF(piece_lists); i++) {
            fill_from(piece_lists[i / 3], (size_t)4 << i % 3 * 4, (steps + 1) * STEP);
            compare_indexes(steps);
        }
    }
}

static void the_longest_text(void)
{
    for (size_t i = 0; i < LENGTH_OF(piece_lists); i++) {
        fill_from(piece_lists[i], 20, (MOST_STEPS + 1) * STEP);
        compare_indexes(MOST_STEPS);
    }
    memset(text, '{', (MOST_STEPS + 1) * STEP);
    compare_indexes(MOST_STEPS);
}

/* Each byte value stands at each place of a line, across the end of a step. JSON's kernel may take a control
 * byte for any other, so what follows one is not judged. */
static void every_value_is_told_apart(void)
{
    static const char *const lines[] = {"{\"k\": 10.5,\"s\":\"\\na\"}", "k=v s=\"\\na\" n=1"};
    for (size_t value = 0; value < 256; value++) {
        for (size_t i = 0; i < LENGTH_OF(lines); i++) {
            for (size_t place = 0, size = strlen(lines[i]); place < size; place++) {
                size_t start = STEP - below(size), at = start + place;
                memset(text, ' ', 4 * STEP);
                memcpy(text + start, lines[i], size);
                text[at] = (uint8_t)value;
                if (i == 0)
                    compare_index(tested.index_json, model_json, 2, value < ' ' ? at : 2 * STEP);
                else
                    compare_index(tested.index_logfmt, model_logfmt, 2, 2 * STEP);
                expect(value >= ' ' || is_among((uint8_t)value, "\t\r\n") ||
                           has_bit(fault_room + ROOM_BYTES - MASK_STEPS * STEP / 8, at),
                       "a control byte is no fault", at);
            }
        }
    }
}

static void unquote_of_every_size(void)
{
    static const char *const endings[] = {"\"", "\\n", "\\u", "\n", "\\", ""};
    for (size_t round = 0; round < 6000; round++) {
        size_t size = round % (5 * STEP), at = below(size + STEP);
        fill_from(round % 3 ? "a|\\\\|\\\"|text |\xa2\xdc|" : "\\\\|\\\"|", SIZE_MAX, size + 3 * STEP);
        for (const char *ending = endings[below(LENGTH_OF(endings))]; *ending; ending++)
            text[at++] = (uint8_t)*ending;
        compare_unquote(size);
    }
}

static void unquote_tells_every_value_apart(void)
{
    for (size_t i = 0; i < 256 * STEP; i += 1 + below(8)) {
        memset(text, 'a', 4 * STEP);
        text[i % STEP + 1] = (uint8_t)(i / STEP);
        text[i % STEP] = below(2) ? '\\' : 'a';
        compare_unquote(2 * STEP);
    }
}

/* The build for Arm has the portable form. */
static void sixteen_lanes_of_every_kind(void)
{
    for (unsigned bits = 0; bits <= UINT16_MAX; bits++) {
        unsigned first = 16;
        for (unsigned lane = 16; lane-- > 0;) {
            text[lane] = bits >> lane & 1 ? 'x' : 0xf8;
            first = text[lane] == 'x' ? lane : first;
        }
        sixteen_truths lanes = sixteen_load(against_guard(16)) == 'x';
        expect(sixteen_bits(lanes) == bits, "sixteen_bits differs", 15);
        expect(sixteen_before(lanes) == first, "sixteen_before differs", 15);
    }
}

static bool map_room(uint8_t **room)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *all = mmap(NULL, ROOM_BYTES + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return all != MAP_FAILED && mprotect(*room = all + page, ROOM_BYTES, PROT_READ | PROT_WRITE) == 0;
}

static bool select_tier(const char *name)
{
    for (enum kernel_tier tier = KERNEL_AUTO; tier < KERNEL_TIER_END; tier++)
        if (strcmp(name, kernel_tier_name(tier)) == 0)
            return kernels_select(&tested, tier) && tested.index_json;
    return false;
}

#define RUN(check) (current_check = #check, check())

int main(int argc, char **argv)
{
    if (argc < 2 || !map_room(&text_room) || !map_room(&out_room) || !map_room(&fault_room) ||
        !map_room(&run_room)) {
        fputs("usage: check_syntax " KERNEL_TIER_CHOICES " [SEED]\n", stderr);
        return 2;
    }
    if (!select_tier(argv[1]))
        return EXIT_NO_SUCH_TIER;
    unsigned seed = (unsigned)(argc > 2 ? strtol(argv[2], NULL, 10) : time(NULL));
    printf("tier %s, seed %u\n", tested.name, seed);
    fflush(stdout); /* a guard page may end the process */
    srandom(seed);

    RUN(every_number_of_steps);
    RUN(the_longest_text);
    RUN(every_value_is_told_apart);
    RUN(unquote_of_every_size);
    RUN(unquote_tells_every_value_apart);
    RUN(sixteen_lanes_of_every_kind);
    return 0;
}
