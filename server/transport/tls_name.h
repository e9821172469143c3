/* The name or the address that a client expects in a daemon's certificate. */
#ifndef HAYRAKE_TRANSPORT_TLS_NAME_H
#define HAYRAKE_TRANSPORT_TLS_NAME_H

#include "proto/base/error.h"

#define TLS_NAME_MAX_BYTES 253 /* as in the DNS */

struct tls_name {
    char text[TLS_NAME_MAX_BYTES + 1]; /* as a certificate has it: with no final dot, and no IPv6 zone */
    bool is_address;
};

/* Fails unless `text` names one host. OpenSSL would let an empty name match every certificate, and a name
 * that starts with a dot every host of that domain. */
bool tls_name_parse(const char *text, struct tls_name *name, struct error *error);

#endif
