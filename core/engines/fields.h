/* Typed reading of the keys of one object in a profile. The first fault is kept, with its place. */
#ifndef CW_ENGINES_FIELDS_H
#define CW_ENGINES_FIELDS_H
#include "core/engines/profile.h"

struct fields {
    const struct jsonfile *file;
    struct error *error;
    bool failed;
};

/* Walks a list, or a lone value as a list of one. */
#define FOR_EACH_VALUE(value, item)                                                                \
    for (const cJSON *(value) = cJSON_IsArray(item) ? (item)->child : (item); (value);             \
         (value) = (value) == (item) ? NULL : (value)->next)

const cJSON *field(const cJSON *object, const char *key);

__attribute__((format(printf, 3, 4))) void fields_fail(struct fields *fields, const cJSON *item,
                                                       const char *format, ...);
bool fields_known(struct fields *fields, const cJSON *object, const char *what,
                  const char *const *keys, size_t count);

/* Each gives NULL, false, 0 or -1 for a key that is absent or at fault. */
const char *fields_text(struct fields *fields, const cJSON *object, const char *key);
bool fields_bool(struct fields *fields, const cJSON *object, const char *key);
const cJSON *fields_texts(struct fields *fields, const cJSON *object, const char *key);
const cJSON *fields_list(struct fields *fields, const cJSON *object, const char *key);
const cJSON *fields_table(struct fields *fields, const cJSON *object, const char *key);
struct pattern *fields_pattern(struct fields *fields, const cJSON *item);
int fields_word(struct fields *fields, const cJSON *item, const char *const *names, size_t count);
unsigned fields_words(struct fields *fields, const cJSON *item, const char *const *names,
                      size_t count);

void fields_rules(struct fields *fields, const cJSON *object, const char *key,
                  struct rule_list *rules);
void rule_list_clear(struct rule_list *rules);
#endif
