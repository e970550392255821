#include "core/engines/settings/table.h"

#include <string.h>
#include <strings.h>

#include "core/base/mem.h"
#include "core/base/text.h"

static size_t index_of(const struct table *table, const char *key)
{
    size_t index = 0;
    while (index < table->count && strcasecmp(table->text.data + table->rows[index] + 1, key) != 0)
        index++;
    return index;
}

/* A value that cannot be replaced goes too, as it is no longer true. */
static void drop_row(struct table *table, size_t index)
{
    table->has_drop = true;
    if (index < table->count)
        memmove(table->rows + index, table->rows + index + 1,
                (--table->count - index) * sizeof *table->rows);
}

void table_set(struct table *table, const char *key, const char *value, enum value_type type)
{
    size_t index = index_of(table, key);
    if (index < table->count && strcmp(table_row(table, index).value, value) == 0)
        return;
    if (index == TABLE_ROWS_MAX || table->text.length > TABLE_BYTES_MAX) {
        drop_row(table, index);
        return;
    }
    char kept[TABLE_VALUE_MAX];
    text_abridge(kept, sizeof kept, value);
    if (index == table->count)
        table->rows = mem_resize(table->rows, ++table->count, sizeof *table->rows);
    table->rows[index] = (uint32_t)table->text.length;
    strbuf_putc(&table->text, (char)('0' + type));
    strbuf_add(&table->text, key, strlen(key) + 1);
    strbuf_add(&table->text, kept, strlen(kept) + 1);
}

struct row table_row(const struct table *table, size_t index)
{
    const char *start = table->text.data + table->rows[index];
    return (struct row){start + 1, start + strlen(start) + 1, (enum value_type)(*start - '0'),
                        table->rows[index]};
}

bool table_find(const struct table *table, const char *key, struct row *row)
{
    size_t index = index_of(table, key);
    if (index < table->count)
        *row = table_row(table, index);
    return index < table->count;
}

const char *table_value(const struct table *table, const char *key)
{
    struct row row;
    return table_find(table, key, &row) ? row.value : NULL;
}

void table_shrink(struct table *table)
{
    if (!table->text.data)
        return;
    table->text.capacity = table->text.length + 1;
    table->text.data = mem_resize(table->text.data, table->text.capacity, 1);
}

void table_clear(struct table *table)
{
    strbuf_free(&table->text);
    free(table->rows);
    *table = (struct table){0};
}

enum value_type value_classify(const char **value)
{
    static const struct {
        const char *word;
        const char *json;
        enum value_type type;
    } words[] = {
        {"None", "null", VALUE_NULL},   {"null", "null", VALUE_NULL},
        {"True", "true", VALUE_BOOL},   {"true", "true", VALUE_BOOL},
        {"False", "false", VALUE_BOOL}, {"false", "false", VALUE_BOOL},
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(*value, words[i].word) == 0) {
            *value = words[i].json;
            return words[i].type;
        }
    bool decimal = (*value)[strspn(*value, "0123456789.eE+-")] == '\0';
    return decimal && !isnan(text_to_double(*value)) ? VALUE_NUMBER : VALUE_STRING;
}

bool value_was_cut(const char *value)
{
    enum { LONGEST_CHARACTER = 4 };
    return strlen(value) >= TABLE_VALUE_MAX - LONGEST_CHARACTER &&
           text_ends_with(value, TEXT_CUT_MARK);
}

bool value_same(const char *a, const char *b)
{
    return strcasecmp(a, b) == 0 || text_to_double(a) == text_to_double(b);
}
