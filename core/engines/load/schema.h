/* Typed reading of the keys of one object in a profile. The first fault is kept, with its place. */
#ifndef CW_ENGINES_LOAD_SCHEMA_H
#define CW_ENGINES_LOAD_SCHEMA_H
#include "core/engines/load/profile.h"

struct schema {
    const struct jsonfile *file;
    struct error *error;
    bool failed;
};

/* Walks a list, or a lone value as a list of one. */
#define FOR_EACH_VALUE(value, item)                                                                \
    for (const cJSON *(value) = (item) && cJSON_IsArray(item) ? (item)->child : (item); (value);   \
         (value) = (value) == (item) ? NULL : (value)->next)

const cJSON *schema_item(const cJSON *object, const char *key);

__attribute__((format(printf, 3, 4))) void schema_fail(struct schema *schema, const cJSON *item,
                                                       const char *format, ...);
bool schema_known(struct schema *schema, const cJSON *object, const char *what,
                  const char *const *keys, size_t count);

/* Each gives NULL, false, 0 or -1 for a key that is absent or at fault. */
const char *schema_text(struct schema *schema, const cJSON *object, const char *key);
bool schema_bool(struct schema *schema, const cJSON *object, const char *key);
const cJSON *schema_texts(struct schema *schema, const cJSON *object, const char *key);
const cJSON *schema_list(struct schema *schema, const cJSON *object, const char *key);
const cJSON *schema_table(struct schema *schema, const cJSON *object, const char *key);
struct pattern *schema_pattern(struct schema *schema, const cJSON *item);
int schema_word(struct schema *schema, const cJSON *item, const char *const *names, size_t count);
uint64_t schema_words(struct schema *schema, const cJSON *item, const char *const *names,
                      size_t count);

void schema_rules(struct schema *schema, const cJSON *object, const char *key,
                  struct rule_list *rules);
void rule_list_clear(struct rule_list *rules);
#endif
