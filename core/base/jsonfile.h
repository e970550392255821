/* JSON as people write it (comments, trailing commas, a BOM, CRLF, UTF-16), with errors that name
 * their place. Fleet files, engine profiles and themes are read through this. */
#ifndef CW_BASE_JSONFILE_H
#define CW_BASE_JSONFILE_H
#include <cJSON.h>
#include <stdbool.h>
#include <stddef.h>

#include "core/base/error.h"

enum { JSONFILE_MAX_BYTES = 8 << 20, JSONFILE_MAX_DEPTH = 64, JSONFILE_MAX_VALUES = 500000 };

struct jsonfile;

struct jsonfile *jsonfile_read(const char *path, struct error *error);
struct jsonfile *jsonfile_parse(const char *name, const char *bytes, size_t length,
                                struct error *error);
void jsonfile_free(struct jsonfile *file); /* Accepts NULL. */
const cJSON *jsonfile_root(const struct jsonfile *file);

/* Writes "NAME:LINE:COLUMN: message", at the item's key if it has one. */
__attribute__((format(printf, 4, 5))) void jsonfile_blame(const struct jsonfile *file,
                                                          const cJSON *item, struct error *error,
                                                          const char *format, ...);
#define jsonfile_fail(...) (jsonfile_blame(__VA_ARGS__), error_failure())

/* Fails unless item is an object with only these keys, each once; suggests the nearest key.
 * `what` names the object in the message, such as "a host". */
bool jsonfile_check_keys(const struct jsonfile *file, const cJSON *item, const char *what,
                         const char *const *keys, size_t key_count, struct error *error);
#endif
