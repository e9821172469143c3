/* Tests for the formats that a magic number at the start cannot tell. Each looks at the first bytes of some
 * content. Safe on any thread. */
#ifndef HAYRAKE_DECODE_DETECT_SIGNATURES_H
#define HAYRAKE_DECODE_DETECT_SIGNATURES_H

#include "proto/base/bytes.h"

#define TAR_BLOCK_BYTES 512

bool signature_is_tar(struct bytes head);
/* A tar header that is cut or damaged still has its magic number. */
bool signature_is_broken_tar(struct bytes head);
bool signature_is_cpio(struct bytes head);
bool signature_is_zlib(struct bytes head);
bool signature_is_orc(struct bytes head);
/* Two lengths, with which Hadoop starts a block. Other content can pass this test. */
bool signature_is_hadoop_block(struct bytes head);

/* A zip is found from its end, so its tools accept zeros before it, or a stub: a script or a program. */
bool signature_is_padded_zip(struct bytes head);
bool signature_is_script(struct bytes head);
bool signature_is_program(struct bytes head);
/* Whether the first of zip's magic numbers in `head` starts the header of a member, and where. */
bool signature_find_zip_header(struct bytes head, size_t *offset);

#endif
