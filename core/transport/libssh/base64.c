#include "core/transport/libssh/base64.h"

#include <openssl/evp.h>

#include "core/base/mem.h"

enum { MAX_BYTES = 1 << 20 };

void base64_encode(struct strbuf *out, const void *bytes, size_t length)
{
    unsigned char *text = mem_alloc(length / 3 + 2, 4);
    strbuf_add(out, (char *)text, (size_t)EVP_EncodeBlock(text, bytes, (int)length));
    free(text);
}

bool base64_decode(struct strbuf *out, const char *text, size_t length)
{
    if (length < 4 || length > MAX_BYTES)
        return false;
    unsigned char *bytes = mem_alloc(length, 1);
    int count = EVP_DecodeBlock(bytes, (const unsigned char *)text, (int)length);
    count -= (text[length - 1] == '=') + (text[length - 2] == '=');
    if (count > 0)
        strbuf_add(out, (char *)bytes, (size_t)count);
    free(bytes);
    return count > 0;
}
