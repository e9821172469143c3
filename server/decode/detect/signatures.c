/* Formats that a magic number at the start cannot tell. Runs on any thread. */
#include "server/decode/detect/signatures.h"

#include <sys/stat.h>

#include "proto/base/digits.h"
#include "proto/base/nul_run.h"
#include "server/decode/codecs/codec.h"
#include "server/decode/detect/text_check.h"

#define TAR_CHECKSUM_OFFSET 148
#define TAR_CHECKSUM_BYTES 8
#define TAR_MAGIC_OFFSET 257
#define CPIO_MAGIC_BYTES 6
#define CPIO_OCTAL_HEADER_BYTES 76
#define CPIO_HEX_HEADER_BYTES 110
#define CPIO_BINARY_HEADER_BYTES 26
#define CPIO_BINARY_MAGIC 070707
#define ZIP_HEADER_BYTES 30
#define ZIP_LATEST_VERSION 63
#define ZIP_LAST_METHOD 99
/* Hadoop's buffer has 256 KiB unless it is configured otherwise. */
#define HADOOP_LARGEST_BLOCK_BYTES (64 * MIB)

static bool starts_with(struct bytes head, const char *text)
{
    return bytes_start_with(head, bytes_of(text));
}

static bool has_tar_checksum(const uint8_t *block)
{
    const uint8_t *field = block + TAR_CHECKSUM_OFFSET;
    long stated = 0;
    size_t i = 0;
    while (i < TAR_CHECKSUM_BYTES && field[i] == ' ')
        i++;
    for (; i < TAR_CHECKSUM_BYTES && field[i] >= '0' && field[i] <= '7'; i++)
        stated = stated * 8 + (field[i] - '0');
    if (stated == 0 || (i < TAR_CHECKSUM_BYTES && field[i] != ' ' && field[i] != 0))
        return false;

    /* The field counts as spaces. Some old programs summed signed bytes. */
    long sum = 0, high_bytes = 0;
    for (i = 0; i < TAR_BLOCK_BYTES; i++) {
        bool in_field = i >= TAR_CHECKSUM_OFFSET && i < TAR_CHECKSUM_OFFSET + TAR_CHECKSUM_BYTES;
        sum += in_field ? ' ' : block[i];
        high_bytes += !in_field && block[i] >= 0x80;
    }
    return stated == sum || stated == sum - 256 * high_bytes;
}

bool signature_is_tar(struct bytes head)
{
    return head.size >= TAR_BLOCK_BYTES && has_tar_checksum(head.data) &&
           memchr(head.data, 0, TAR_BLOCK_BYTES);
}

bool signature_is_broken_tar(struct bytes head)
{
    if (head.size < TAR_MAGIC_OFFSET + 8)
        return false;
    const uint8_t *magic = head.data + TAR_MAGIC_OFFSET;
    return memcmp(magic, "ustar\00000", 8) == 0 || memcmp(magic, "ustar  \0", 8) == 0;
}

/* A header of digits, and then a name that ends in a NUL. */
static bool is_text_cpio(struct bytes head, size_t header_size)
{
    if (head.size <= header_size)
        return false;
    for (size_t i = CPIO_MAGIC_BYTES; i < header_size; i++) {
        if (digit_value(head.data[i]) == NOT_A_DIGIT)
            return false;
    }
    return memchr(head.data + header_size, 0, head.size - header_size) != NULL;
}

/* Its magic number has only two bytes, so the type and the name must be sound too. */
static bool is_binary_cpio(struct bytes head, uint64_t (*number)(const uint8_t *, size_t))
{
    if (head.size <= CPIO_BINARY_HEADER_BYTES || number(head.data, 2) != CPIO_BINARY_MAGIC)
        return false;
    struct bytes name = bytes_after(head, CPIO_BINARY_HEADER_BYTES);
    size_t name_size = number(head.data + 20, 2);
    return name_size >= 2 && name_size <= name.size &&
           memchr(name.data, 0, name_size) == name.data + name_size - 1 &&
           ((number(head.data + 6, 2) & S_IFMT) != 0 || starts_with(name, "TRAILER!!!"));
}

bool signature_is_cpio(struct bytes head)
{
    if (starts_with(head, "070701") || starts_with(head, "070702"))
        return is_text_cpio(head, CPIO_HEX_HEADER_BYTES);
    if (starts_with(head, "070707"))
        return is_text_cpio(head, CPIO_OCTAL_HEADER_BYTES);
    return is_binary_cpio(head, little_endian) || is_binary_cpio(head, big_endian);
}

bool signature_is_padded_zip(struct bytes head)
{
    size_t zeros = nul_run_size(head);
    return zeros > 0 && starts_with(bytes_after(head, zeros), "PK\3\4");
}

bool signature_is_script(struct bytes head)
{
    return starts_with(head, "#!");
}

bool signature_is_program(struct bytes head)
{
    return starts_with(head, "\177ELF") || (starts_with(head, "MZ") && text_starts_binary(head));
}

bool signature_find_zip_header(struct bytes head, size_t *offset)
{
    const uint8_t *found = head.size > 0 ? memmem(head.data, head.size, "PK\3\4", 4) : NULL;
    if (!found)
        return false;
    *offset = (size_t)(found - head.data);
    return head.size - *offset >= ZIP_HEADER_BYTES && found[4] <= ZIP_LATEST_VERSION &&
           little_endian(found + 8, 2) <= ZIP_LAST_METHOD && little_endian(found + 26, 2) > 0;
}

/* The header has only two bytes, which can be text such as "x^", so the start is decoded as a trial. */
bool signature_is_zlib(struct bytes head)
{
    return zlib_has_header(head) && text_is_binary(head) && zlib_seems_to_decode(head);
}

/* Three letters could start a line, and so could a newline after them, which is also a tag of protobuf. */
bool signature_is_orc(struct bytes head)
{
    return starts_with(head, "ORC") && memchr(head.data, 0, bytes_first(head, 32).size);
}

bool signature_is_hadoop_block(struct bytes head)
{
    if (head.size < 8)
        return false;
    uint64_t content_bytes = big_endian(head.data, 4), stored_bytes = big_endian(head.data + 4, 4);
    return content_bytes > 0 && content_bytes <= HADOOP_LARGEST_BLOCK_BYTES && stored_bytes > 0 &&
           stored_bytes <= content_bytes + content_bytes / 6 + 32;
}
