/* Typed values out of the fleet file. A key that is missing or null leaves its slot alone. */
#ifndef CW_CONFIG_FIELDS_H
#define CW_CONFIG_FIELDS_H
#include "core/base/jsonfile.h"
#include "core/engines/load/profiles.h"
#include "core/event/spec.h"

struct fields {
    const struct jsonfile *file;
    const struct profiles *profiles; /* May be NULL. */
    struct error *error;
};

#define fields_fail(fields, item, ...)                                                             \
    jsonfile_fail((fields)->file, (item), (fields)->error, __VA_ARGS__)

/* Puts the item's place before the error that a check has just written. Gives false. */
bool fields_place_error(const struct fields *fields, const cJSON *item);

const cJSON *fields_find(const cJSON *object, const char *key);

bool fields_text(const struct fields *fields, const cJSON *object, const char *key, char **slot);
bool fields_name(const struct fields *fields, const cJSON *object, const char *key, char **slot);
bool fields_flag(const struct fields *fields, const cJSON *object, const char *key, bool *slot);
bool fields_port(const struct fields *fields, const cJSON *object, int *slot);
bool fields_choice(const struct fields *fields, const cJSON *object, const char *key,
                   const char *const *names, size_t count, int *slot);

double fields_number(const cJSON *item); /* Also from a string; NAN if it is none. */
#endif
