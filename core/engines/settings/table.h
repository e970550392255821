/* Keys and values packed into one block, which costs little more than their text. Start as {0}. */
#ifndef CW_ENGINES_SETTINGS_TABLE_H
#define CW_ENGINES_SETTINGS_TABLE_H
#include "core/base/strbuf.h"
#include "core/engines/run/summary.h"

enum { TABLE_ROWS_MAX = 2000, TABLE_VALUE_MAX = 4096, TABLE_BYTES_MAX = 128 << 10 };

struct table {
    struct strbuf text; /* For each row: a byte for its type, the key, NUL, the value, NUL. */
    uint32_t *rows;
    size_t count;
    bool has_drop; /* Some rows are missing. */
};

struct row {
    const char *key;
    const char *value;
    enum value_type type;
    size_t offset; /* Rises with the time at which it was set. */
};

/* Replaces a row of the same key. Past the limits a value is cut and a row is dropped. */
void table_set(struct table *table, const char *key, const char *value, enum value_type type);
struct row table_row(const struct table *table, size_t index);
bool table_find(const struct table *table, const char *key, struct row *row);
const char *table_value(const struct table *table, const char *key); /* Or NULL. */
void table_shrink(struct table *table);                              /* Gives back spare room. */
void table_clear(struct table *table);

/* The type of an unquoted value. Python's words are respelt as JSON's, through *value. */
enum value_type value_classify(const char **value);

bool value_was_cut(const char *value); /* By table_set. */

/* Equal as numbers, or as text in any case. */
bool value_same(const char *a, const char *b);
#endif
