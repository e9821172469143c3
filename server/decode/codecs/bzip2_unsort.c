/* The inverse of the Burrows-Wheeler transform. Each row gives one byte and the row of the byte before it, so
 * a walk from the origin would wait for memory at every byte. Here several lanes walk different stretches of
 * the text at once, and the stretches are put in order afterwards. Runs on any worker. */
#include "server/decode/codecs/bzip2_unsort.h"

/* A lane's share of `walked`, which it fills from the end. No row is passed twice, so it is enough for as
 * long as all lanes walk. */
#define SHARE_BYTES (BZIP2_MOST_ROWS / BZIP2_LANES)
_Static_assert(BZIP2_MOST_ROWS % BZIP2_LANES == 0 && SHARE_BYTES >= BZIP2_LANES * BZIP2_ROWS_PER_STRETCH,
               "the shares hold every row, and one holds a block that is too small for all lanes");
#define NO_PIECE UINT32_MAX

/* The format's distances between the bytes whose low bit a randomised block has flipped. bzip2 0.9.0 wrote
 * such blocks, and so does Hadoop. */
static const uint16_t flip_distances[512] = {
    619, 720, 127, 481, 931, 816, 813, 233, 566, 247, 985, 724, 205, 454, 863, 491, 741, 242, 949, 214, 733,
    859, 335, 708, 621, 574, 73,  654, 730, 472, 419, 436, 278, 496, 867, 210, 399, 680, 480, 51,  878, 465,
    811, 169, 869, 675, 611, 697, 867, 561, 862, 687, 507, 283, 482, 129, 807, 591, 733, 623, 150, 238, 59,
    379, 684, 877, 625, 169, 643, 105, 170, 607, 520, 932, 727, 476, 693, 425, 174, 647, 73,  122, 335, 530,
    442, 853, 695, 249, 445, 515, 909, 545, 703, 919, 874, 474, 882, 500, 594, 612, 641, 801, 220, 162, 819,
    984, 589, 513, 495, 799, 161, 604, 958, 533, 221, 400, 386, 867, 600, 782, 382, 596, 414, 171, 516, 375,
    682, 485, 911, 276, 98,  553, 163, 354, 666, 933, 424, 341, 533, 870, 227, 730, 475, 186, 263, 647, 537,
    686, 600, 224, 469, 68,  770, 919, 190, 373, 294, 822, 808, 206, 184, 943, 795, 384, 383, 461, 404, 758,
    839, 887, 715, 67,  618, 276, 204, 918, 873, 777, 604, 560, 951, 160, 578, 722, 79,  804, 96,  409, 713,
    940, 652, 934, 970, 447, 318, 353, 859, 672, 112, 785, 645, 863, 803, 350, 139, 93,  354, 99,  820, 908,
    609, 772, 154, 274, 580, 184, 79,  626, 630, 742, 653, 282, 762, 623, 680, 81,  927, 626, 789, 125, 411,
    521, 938, 300, 821, 78,  343, 175, 128, 250, 170, 774, 972, 275, 999, 639, 495, 78,  352, 126, 857, 956,
    358, 619, 580, 124, 737, 594, 701, 612, 669, 112, 134, 694, 363, 992, 809, 743, 168, 974, 944, 375, 748,
    52,  600, 747, 642, 182, 862, 81,  344, 805, 988, 739, 511, 655, 814, 334, 249, 515, 897, 955, 664, 981,
    649, 113, 974, 459, 893, 228, 433, 837, 553, 268, 926, 240, 102, 654, 459, 51,  686, 754, 806, 760, 493,
    403, 415, 394, 687, 700, 946, 670, 656, 610, 738, 392, 760, 799, 887, 653, 978, 321, 576, 617, 626, 502,
    894, 679, 243, 440, 680, 879, 194, 572, 640, 724, 926, 56,  204, 700, 707, 151, 457, 449, 797, 195, 791,
    558, 945, 679, 297, 59,  87,  824, 713, 663, 412, 693, 342, 606, 134, 108, 571, 364, 631, 212, 174, 643,
    304, 329, 343, 97,  430, 751, 497, 314, 983, 374, 822, 928, 140, 206, 73,  263, 980, 736, 876, 478, 430,
    305, 170, 514, 364, 692, 829, 82,  855, 953, 676, 246, 369, 970, 294, 750, 807, 827, 150, 790, 288, 923,
    804, 378, 215, 828, 592, 281, 565, 555, 710, 82,  896, 831, 547, 261, 524, 462, 293, 465, 502, 56,  661,
    821, 976, 991, 658, 869, 905, 758, 745, 193, 768, 550, 608, 933, 378, 286, 215, 979, 792, 961, 61,  688,
    793, 644, 986, 403, 106, 366, 905, 644, 372, 567, 466, 434, 645, 210, 389, 550, 919, 135, 780, 773, 635,
    389, 707, 100, 626, 958, 165, 504, 920, 176, 193, 713, 857, 265, 203, 50,  668, 108, 645, 990, 626, 197,
    510, 357, 358, 850, 858, 364, 936, 638};

struct lane {
    uint32_t row;
    uint32_t piece; /* or NO_PIECE */
    uint32_t end;   /* of the piece, in the lane's share */
};

struct row_walk {
    struct bzip2_unsort *scratch;
    const struct bzip2_column *column;
    uint32_t first_rows[256]; /* of the rotations that start with each byte */
    struct lane lanes[BZIP2_LANES];
    uint32_t lane_count, piece_count;
    uint32_t free_bytes; /* at the start of each share, when the lanes stop */
    /* What is left of that in the share that is being used up. */
    uint32_t spare_start, spare_end;
};

static inline bool starts_stretch(uint32_t row, uint32_t origin)
{
    return (row ^ origin) % BZIP2_ROWS_PER_STRETCH == 0;
}

/* Gives the row's byte, and returns the row of the byte before it. No two rows return the same one. */
static inline uint32_t step_back(const struct bzip2_column *column, const uint32_t *first_rows, uint32_t row,
                                 uint8_t *out)
{
    uint32_t word;
    memcpy(&word, column->rows + (size_t)row * BZIP2_ROW_BYTES, sizeof word);
    uint8_t byte = *out = (uint8_t)word;
    uint32_t earlier = column->earlier_counts[row / BZIP2_SECTION_ROWS][byte];
    return first_rows[byte] + earlier + (uint16_t)((word >> 8) - earlier);
}

static struct lane start_stretch(uint32_t stretch, uint32_t origin, uint32_t end)
{
    return (struct lane){stretch * BZIP2_ROWS_PER_STRETCH + origin % BZIP2_ROWS_PER_STRETCH, stretch, end};
}

static void end_piece(struct row_walk *walk, uint32_t lane, uint32_t at, uint32_t before)
{
    walk->scratch->pieces[walk->lanes[lane].piece] =
        (struct bzip2_piece){lane * SHARE_BYTES + at, walk->lanes[lane].end - at, before};
    walk->lanes[lane].piece = NO_PIECE;
}

/* Walks for as long as every lane has a stretch. */
static void walk_together(struct row_walk *walk)
{
    const struct bzip2_column *column = walk->column;
    const uint32_t origin = column->origin;
    const uint32_t stretches =
        (column->size - 1 - origin % BZIP2_ROWS_PER_STRETCH) / BZIP2_ROWS_PER_STRETCH + 1;
    const uint32_t lane_count = stretches < BZIP2_LANES ? stretches : BZIP2_LANES;
    uint32_t started = 0, at = SHARE_BYTES;
    for (; started < lane_count; started++)
        walk->lanes[started] = start_stretch(started, origin, at);
    for (bool are_all_busy = true; are_all_busy;) {
        uint8_t *out = walk->scratch->walked + --at;
        for (uint32_t lane = 0; lane < lane_count; lane++) {
            uint32_t row =
                step_back(column, walk->first_rows, walk->lanes[lane].row, out + (size_t)lane * SHARE_BYTES);
            __builtin_prefetch(column->rows + (size_t)row * BZIP2_ROW_BYTES);
            walk->lanes[lane].row = row;
            if (__builtin_expect(!starts_stretch(row, origin), true))
                continue;
            end_piece(walk, lane, at, row / BZIP2_ROWS_PER_STRETCH);
            if (started < stretches)
                walk->lanes[lane] = start_stretch(started++, origin, at);
            else
                are_all_busy = false;
        }
    }
    walk->lane_count = lane_count;
    walk->piece_count = stretches;
    walk->free_bytes = walk->spare_end = at;
}

/* Walks the rest of a stretch alone, into what the lanes have left of their shares. */
static void finish_stretch(struct row_walk *walk, uint32_t row)
{
    for (bool has_ended = false; !has_ended;) {
        if (walk->spare_end == walk->spare_start) {
            walk->spare_start += SHARE_BYTES;
            walk->spare_end = walk->spare_start + walk->free_bytes;
        }
        uint32_t end = walk->spare_end;
        while (!has_ended && walk->spare_end > walk->spare_start) {
            row = step_back(walk->column, walk->first_rows, row, &walk->scratch->walked[--walk->spare_end]);
            has_ended = starts_stretch(row, walk->column->origin);
        }
        uint32_t piece = walk->piece_count++;
        walk->scratch->pieces[piece] = (struct bzip2_piece){
            walk->spare_end, end - walk->spare_end, has_ended ? row / BZIP2_ROWS_PER_STRETCH : piece + 1};
    }
}

/* Fills the text from its end until it is back at the origin, and returns how much that was. */
static size_t join_pieces(const struct bzip2_unsort *scratch, uint32_t origin, uint8_t *text_end)
{
    size_t size = 0;
    const struct bzip2_piece *last = &scratch->pieces[origin / BZIP2_ROWS_PER_STRETCH], *piece = last;
    do {
        size += piece->size;
        memcpy(text_end - size, scratch->walked + piece->start, piece->size);
        piece = &scratch->pieces[piece->before];
    } while (piece != last);
    return size;
}

/* The walk of a text that repeats itself passes only one period, which it has left at the end. */
static void repeat_period(uint8_t *text, size_t size, size_t period)
{
    memmove(text, text + size - period, period);
    for (size_t done = period; done < size; done *= 2)
        memcpy(text + done, text, done < size - done ? done : size - done);
}

static void flip_bits_back(uint8_t *text, size_t size)
{
    size_t flips = 0;
    for (size_t at = flip_distances[0] - 2; at < size;
         at += flip_distances[++flips % LENGTH_OF(flip_distances)])
        text[at] ^= 1;
}

struct bytes bzip2_unsort(struct bzip2_unsort *scratch, struct bzip2_column *column)
{
    struct row_walk walk = {.scratch = scratch, .column = column};
    for (size_t byte = 1; byte < LENGTH_OF(walk.first_rows); byte++)
        walk.first_rows[byte] = walk.first_rows[byte - 1] + column->counts[byte - 1];
    walk_together(&walk);
    for (uint32_t lane = 0; lane < walk.lane_count; lane++) {
        if (walk.lanes[lane].piece == NO_PIECE)
            continue;
        end_piece(&walk, lane, walk.free_bytes, walk.piece_count);
        finish_stretch(&walk, walk.lanes[lane].row);
    }
    uint8_t *text = column->rows;
    size_t period = join_pieces(scratch, column->origin, text + column->size);
    if (period < column->size)
        repeat_period(text, column->size, period);
    if (column->is_randomised)
        flip_bits_back(text, column->size);
    return (struct bytes){text, column->size};
}
