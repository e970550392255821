/* Base64, as in key files and known_hosts. */
#ifndef CW_TRANSPORT_LIBSSH_BASE64_H
#define CW_TRANSPORT_LIBSSH_BASE64_H
#include <stdbool.h>

#include "core/base/strbuf.h"

void base64_encode(struct strbuf *out, const void *bytes, size_t length);
bool base64_decode(struct strbuf *out, const char *text, size_t length);
#endif
