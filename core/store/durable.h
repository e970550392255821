/* Writing that either completes or says why not. */
#ifndef CW_STORE_DURABLE_H
#define CW_STORE_DURABLE_H
#include <stdbool.h>

#include "core/base/strbuf.h"

/* These leave errno set on failure. */
bool durable_write(int descriptor, const struct strbuf *bytes);

/* Whatever happens, path holds either its old content or all of the new. Nobody else may be using
 * scratch_path, which is in the same folder. */
bool durable_replace(const char *path, const char *scratch_path, const struct strbuf *bytes);
#endif
