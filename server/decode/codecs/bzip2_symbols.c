/* A bzip2 block's tables and codes. What libbz2 accepts is accepted here too: tables with too few or too many
 * codes, and selectors that no code uses. Runs on any worker. */
#include "server/decode/codecs/bzip2_symbols.h"

#include <endian.h>

#define CODES_PER_SELECTOR 50
#define LENGTH_BITS 5
/* The symbols below this are the digits of a run's length: 1 and 2, the lowest digit first. */
#define RUN_SYMBOLS 2
/* The entry for bits that are no code. Its length is more than any code has. */
#define NO_ENTRY (BZIP2_LONGEST_CODE_BITS + 1)

/* The most recent bytes, which nearly every symbol of a text names, are kept in registers. */
__extension__ typedef unsigned __int128 front_bytes;

/* The next 57 bits or more, from the top of the word. Zeros follow the end. */
static inline uint64_t peek(const struct bzip2_bits *bits)
{
    size_t start = bits->at / 8;
    if (__builtin_expect(start + sizeof(uint64_t) <= bits->bytes.size, true)) {
        uint64_t word;
        memcpy(&word, bits->bytes.data + start, sizeof word);
        return be64toh(word) << bits->at % 8;
    }
    uint64_t word = 0;
    for (size_t i = 0; start + i < bits->bytes.size; i++)
        word |= (uint64_t)bits->bytes.data[start + i] << (56 - 8 * i);
    return word << bits->at % 8;
}

static unsigned take(struct bzip2_bits *bits, unsigned count)
{
    unsigned value = (unsigned)(peek(bits) >> (64 - count));
    bits->at += count;
    return value;
}

/* Keeps what a copy of `bits` has taken, unless that went past the end. */
static bool commit(struct bzip2_bits *bits, struct bzip2_bits copy)
{
    if (copy.at > 8 * bits->bytes.size)
        return false;
    bits->at = copy.at;
    return true;
}

static uint8_t move_to_front(uint8_t *recent, size_t place)
{
    uint8_t value = recent[place];
    memmove(recent + 1, recent, place);
    return recent[0] = value;
}

/* The tables. */

static unsigned take_used_bytes(struct bzip2_bits *bits, uint8_t used[256])
{
    unsigned count = 0, ranges = take(bits, 16);
    for (unsigned range = 0; range < 16; range++) {
        unsigned members = ranges << range & 0x8000 ? take(bits, 16) : 0;
        for (unsigned member = 0; member < 16; member++) {
            if (members << member & 0x8000)
                used[count++] = (uint8_t)(16 * range + member);
        }
    }
    return count;
}

static enum bzip2_reading read_head(struct bzip2_symbols *symbols, struct bzip2_bits *bits,
                                    struct bzip2_column *column)
{
    struct bzip2_bits copy = *bits;
    column->is_randomised = take(&copy, 1);
    column->origin = take(&copy, 24);
    unsigned used_count = take_used_bytes(&copy, symbols->recent_bytes);
    symbols->table_count = take(&copy, 3);
    symbols->selector_count = take(&copy, 15);
    if (!commit(bits, copy))
        return BZIP2_NEEDS_BITS;
    if (used_count == 0 || symbols->table_count < 2 || symbols->table_count > BZIP2_MOST_TABLES ||
        symbols->selector_count == 0)
        return BZIP2_INVALID;
    symbols->symbol_count = RUN_SYMBOLS + used_count;
    for (uint8_t table = 0; table < BZIP2_MOST_TABLES; table++)
        symbols->recent_tables[table] = table;
    column->size = 0;
    memset(column->counts, 0, sizeof column->counts);
    memset(column->earlier_counts[0], 0, sizeof column->earlier_counts[0]);
    return BZIP2_READ;
}

/* Each is its table's place among the recent ones, as so many ones and a zero. */
static enum bzip2_reading read_selectors(struct bzip2_symbols *symbols, struct bzip2_bits *bits)
{
    for (; symbols->done < symbols->selector_count; symbols->done++) {
        unsigned place = (unsigned)__builtin_clzll(~peek(bits) | 1);
        if (place >= symbols->table_count)
            return BZIP2_INVALID;
        if (!commit(bits, (struct bzip2_bits){bits->bytes, bits->at + place + 1}))
            return BZIP2_NEEDS_BITS;
        symbols->selectors[symbols->done] = move_to_front(symbols->recent_tables, place);
    }
    return BZIP2_READ;
}

/* Codes are given out by length, and then by symbol. Those that do not fit their length can never be read. */
static void build_table(struct bzip2_table *table, const uint8_t *lengths, unsigned symbol_count)
{
    const unsigned padding_bits = BZIP2_LONGEST_CODE_BITS - BZIP2_SHORT_CODE_BITS;
    uint32_t count = 0, code = 0;
    memset(table->short_entries, 0, sizeof table->short_entries);
    for (unsigned length = 1; length <= BZIP2_LONGEST_CODE_BITS + 1; length++) {
        table->first_entries[length] = count;
        table->first_codes[length] = code;
        for (unsigned symbol = 0; symbol < symbol_count; symbol++) {
            if (lengths[symbol] != length)
                continue;
            uint16_t entry = table->entries[count++] = (uint16_t)(symbol << LENGTH_BITS | length);
            size_t i = code >> padding_bits;
            code += 1U << (BZIP2_LONGEST_CODE_BITS - length);
            for (; length <= BZIP2_SHORT_CODE_BITS && i < code >> padding_bits &&
                   i < LENGTH_OF(table->short_entries);
                 i++)
                table->short_entries[i] = entry;
        }
    }
}

/* A table starts with a length. Then "10" adds one, "11" takes one away, and "0" gives it to a symbol. */
static enum bzip2_reading read_lengths(struct bzip2_symbols *symbols, struct bzip2_bits *bits)
{
    while (symbols->done < symbols->table_count * symbols->symbol_count) {
        struct bzip2_bits copy = *bits;
        unsigned length = symbols->code_length;
        if (length == 0)
            length = take(&copy, LENGTH_BITS);
        else if (take(&copy, 1))
            length = take(&copy, 1) ? length - 1 : length + 1;
        if (!commit(bits, copy))
            return BZIP2_NEEDS_BITS;
        if (length == 0 || length > BZIP2_LONGEST_CODE_BITS)
            return BZIP2_INVALID;
        if (length != symbols->code_length) {
            symbols->code_length = length;
            continue;
        }
        unsigned table = symbols->done / symbols->symbol_count;
        symbols->lengths[symbols->done % symbols->symbol_count] = (uint8_t)length;
        if (++symbols->done % symbols->symbol_count == 0) {
            build_table(&symbols->tables[table], symbols->lengths, symbols->symbol_count);
            symbols->code_length = 0;
        }
    }
    return BZIP2_READ;
}

/* The codes. */

static unsigned find_long_entry(const struct bzip2_table *table, uint64_t word)
{
    uint32_t code = (uint32_t)(word >> (64 - BZIP2_LONGEST_CODE_BITS));
    for (unsigned length = BZIP2_SHORT_CODE_BITS + 1; length <= BZIP2_LONGEST_CODE_BITS; length++) {
        if (code < table->first_codes[length + 1]) {
            uint32_t place = (code - table->first_codes[length]) >> (BZIP2_LONGEST_CODE_BITS - length);
            return table->entries[table->first_entries[length] + place];
        }
    }
    return NO_ENTRY;
}

/* `front` stands for the start of `recent`. */
static inline front_bytes move_byte_to_front(front_bytes front, uint8_t *recent, size_t place)
{
    static const uint8_t masks[2 * sizeof front] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
                                                    0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
    if (__builtin_expect(place >= sizeof front, false)) {
        uint8_t byte = recent[place];
        memmove(recent + sizeof front + 1, recent + sizeof front, place - sizeof front);
        recent[sizeof front] = (uint8_t)(front >> 8 * (sizeof front - 1));
        return front << 8 | byte;
    }
    front_bytes moved;
    memcpy(&moved, masks + sizeof front - 1 - place, sizeof moved);
    uint64_t half = place < sizeof half ? (uint64_t)front : (uint64_t)(front >> 64);
    uint8_t byte = (uint8_t)(half >> 8 * (place % sizeof half));
    return (front & ~moved) | (front << 8 & moved) | byte;
}

/* The fourth byte of each word is overwritten by the next row. */
static inline void write_rows(uint8_t *rows, uint32_t count, uint32_t word)
{
    const uint8_t *end = rows + (size_t)count * BZIP2_ROW_BYTES;
    do {
#pragma GCC unroll 8
        for (size_t i = 0; i < BZIP2_ROW_STEP; i++, rows += BZIP2_ROW_BYTES, word += 1 << 8)
            memcpy(rows, &word, sizeof word);
    } while (rows < end);
}

/* For the rows of `byte` from `start` up to `end`, which have not been counted yet. */
static void start_sections(struct bzip2_column *column, uint32_t start, uint32_t end, uint8_t byte)
{
    for (uint32_t section = start / BZIP2_SECTION_ROWS + 1; section <= end / BZIP2_SECTION_ROWS; section++) {
        memcpy(column->earlier_counts[section], column->counts, sizeof column->counts);
        column->earlier_counts[section][byte] += section * BZIP2_SECTION_ROWS - start;
    }
}

/* Up to the next selector. Whether a symbol is a digit of a run cannot be predicted, so every symbol moves a
 * byte to the front and adds rows of it: a digit moves the front byte itself, and adds as many as it is
 * worth. BZIP2_READ with `*has_ended` unset means that more follows. */
static enum bzip2_reading read_selection(struct bzip2_symbols *symbols, struct bzip2_bits *bits,
                                         struct bzip2_column *column, bool *has_ended)
{
    const struct bzip2_table *table =
        &symbols->tables[symbols->selectors[symbols->done / CODES_PER_SELECTOR]];
    const unsigned wanted = CODES_PER_SELECTOR - symbols->done % CODES_PER_SELECTOR;
    const unsigned end_symbol = symbols->symbol_count - 1;
    struct bzip2_bits in = *bits;
    uint32_t size = column->size;
    unsigned run_bits = symbols->run_bits, left = wanted;
    front_bytes front;
    memcpy(&front, symbols->recent_bytes, sizeof front);

    enum bzip2_reading result = BZIP2_READ;
    for (uint64_t word = peek(&in); left > 0; left--) {
        unsigned entry = table->short_entries[word >> (64 - BZIP2_SHORT_CODE_BITS)];
        if (entry == 0)
            entry = find_long_entry(table, word);
        unsigned length = entry % (1 << LENGTH_BITS), symbol = entry >> LENGTH_BITS;
        if (in.at + length > 8 * in.bytes.size) {
            result = BZIP2_NEEDS_BITS;
            break;
        }
        /* Loaded from the start of this code, so that the load need not wait for its length. */
        word = peek(&in) << length;
        in.at += length;
        if (entry == NO_ENTRY || symbol == end_symbol) {
            *has_ended = true;
            result = entry == NO_ENTRY ? BZIP2_INVALID : BZIP2_READ;
            break;
        }
        unsigned if_digit = -(unsigned)(symbol < RUN_SYMBOLS);
        uint32_t count = 1U << ((run_bits + symbol) & if_digit);
        run_bits = (run_bits + 1) & if_digit;
        if (size + count > symbols->most_rows) {
            result = BZIP2_INVALID;
            break;
        }
        front = move_byte_to_front(front, symbols->recent_bytes, (symbol - 1) & ~if_digit);
        uint8_t byte = (uint8_t)front;
        if (__builtin_expect((size ^ (size + count)) >= BZIP2_SECTION_ROWS, false))
            start_sections(column, size, size + count, byte);
        uint32_t earlier = column->counts[byte];
        column->counts[byte] = earlier + count;
        write_rows(column->rows + (size_t)size * BZIP2_ROW_BYTES, count, earlier << 8 | byte);
        size += count;
    }
    memcpy(symbols->recent_bytes, &front, sizeof front);
    symbols->done += wanted - left;
    symbols->run_bits = run_bits;
    column->size = size;
    bits->at = in.at;
    return result;
}

static enum bzip2_reading read_codes(struct bzip2_symbols *symbols, struct bzip2_bits *bits,
                                     struct bzip2_column *column)
{
    for (bool has_ended = false; !has_ended;) {
        if (symbols->done / CODES_PER_SELECTOR == symbols->selector_count)
            return BZIP2_INVALID;
        enum bzip2_reading result = read_selection(symbols, bits, column, &has_ended);
        if (result != BZIP2_READ)
            return result;
    }
    return column->origin < column->size ? BZIP2_READ : BZIP2_INVALID;
}

void bzip2_symbols_start(struct bzip2_symbols *symbols, unsigned level)
{
    symbols->place = BZIP2_AT_HEAD;
    symbols->most_rows = level * BZIP2_ROWS_PER_LEVEL;
    symbols->code_length = symbols->run_bits = 0;
}

enum bzip2_reading bzip2_symbols_read(struct bzip2_symbols *symbols, struct bzip2_bits *bits,
                                      struct bzip2_column *column)
{
    for (; symbols->place != BZIP2_IN_CODES; symbols->place++, symbols->done = 0) {
        enum bzip2_reading result = symbols->place == BZIP2_AT_HEAD        ? read_head(symbols, bits, column)
                                    : symbols->place == BZIP2_IN_SELECTORS ? read_selectors(symbols, bits)
                                                                           : read_lengths(symbols, bits);
        if (result != BZIP2_READ)
            return result;
    }
    return read_codes(symbols, bits, column);
}
