/* The parts of an HTTP request line, and a web server's way of writing a value. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_REQUEST_H
#define HAYRAKE_EVENTS_LAYOUTS_REQUEST_H

#include "server/events/layouts/scanner.h"

#define URL_FIELDS (KNOWN_BIT(KNOWN_URL) | KNOWN_BIT(KNOWN_PATH))
#define REQUEST_FIELDS (KNOWN_BIT(KNOWN_METHOD) | URL_FIELDS | KNOWN_BIT(KNOWN_PROTOCOL))
#define ACCESS_FIELDS                                                                                        \
    (KNOWN_BIT(KNOWN_CLIENT) | KNOWN_BIT(KNOWN_USER) | REQUEST_FIELDS | KNOWN_BIT(KNOWN_STATUS) |            \
     KNOWN_BIT(KNOWN_BYTES) | KNOWN_BIT(KNOWN_REFERER) | KNOWN_BIT(KNOWN_AGENT) | KNOWN_BIT(KNOWN_HOST))

/* Gives the scanner the method, URL, path and protocol of a decoded request line. What does not start with a
 * method, such as a TLS handshake sent to a plain port, has none of them. */
void request_scan(struct scanner *scanner, struct bytes request);

/* Gives the scanner the URL and its path. */
void request_scan_url(struct scanner *scanner, struct bytes url);

#endif
