#include "core/engines/load/schema.h"

#include <stdio.h>

#include "core/base/strbuf.h"
#include "core/base/text.h"

const cJSON *schema_item(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

void schema_fail(struct schema *schema, const cJSON *item, const char *format, ...)
{
    if (schema->failed)
        return;
    char text[sizeof schema->error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    jsonfile_blame(schema->file, item, schema->error, "%s", text);
    schema->failed = true;
}

bool schema_known(struct schema *schema, const cJSON *object, const char *what,
                  const char *const *keys, size_t count)
{
    schema->failed = schema->failed ||
                     !jsonfile_check_keys(schema->file, object, what, keys, count, schema->error);
    return !schema->failed;
}

static const cJSON *typed(struct schema *schema, const cJSON *item,
                          cJSON_bool (*is_right)(const cJSON *), const char *kind)
{
    if (!item || is_right(item))
        return item;
    if (item->string)
        schema_fail(schema, item, "\"%s\" must be %s", item->string, kind);
    else
        schema_fail(schema, item, "this item must be %s", kind);
    return NULL;
}

static const char *text_of(struct schema *schema, const cJSON *item)
{
    return cJSON_GetStringValue(typed(schema, item, cJSON_IsString, "a string"));
}

const char *schema_text(struct schema *schema, const cJSON *object, const char *key)
{
    return text_of(schema, schema_item(object, key));
}

bool schema_bool(struct schema *schema, const cJSON *object, const char *key)
{
    return cJSON_IsTrue(typed(schema, schema_item(object, key), cJSON_IsBool, "true or false"));
}

const cJSON *schema_texts(struct schema *schema, const cJSON *object, const char *key)
{
    const cJSON *item = schema_item(object, key);
    FOR_EACH_VALUE(value, item)
    {
        const char *text = text_of(schema, value);
        if (text && !*text)
            schema_fail(schema, value, "\"%s\" cannot hold an empty string", key);
    }
    return schema->failed ? NULL : item;
}

const cJSON *schema_list(struct schema *schema, const cJSON *object, const char *key)
{
    return typed(schema, schema_item(object, key), cJSON_IsArray, "a list");
}

const cJSON *schema_table(struct schema *schema, const cJSON *object, const char *key)
{
    const cJSON *table = typed(schema, schema_item(object, key), cJSON_IsObject, "an object");
    for (const cJSON *item = table ? table->child : NULL; item; item = item->next)
        text_of(schema, item);
    return schema->failed ? NULL : table;
}

struct pattern *schema_pattern(struct schema *schema, const cJSON *item)
{
    const char *source = text_of(schema, item);
    if (!source)
        return NULL;
    struct error reason;
    struct pattern *pattern = pattern_new(source, PATTERN_PLAIN, &reason);
    if (!pattern)
        schema_fail(schema, item, "%s", reason.text);
    return pattern;
}

int schema_word(struct schema *schema, const cJSON *item, const char *const *names, size_t count)
{
    const char *word = text_of(schema, item);
    if (!word)
        return -1;
    int index = text_index(word, names, count);
    if (index < 0)
        schema_fail(schema, item, "\"%.80s\" is not known here; did you mean \"%s\"?", word,
                    text_nearest(word, names, count));
    return index;
}

uint64_t schema_words(struct schema *schema, const cJSON *item, const char *const *names,
                      size_t count)
{
    uint64_t set = 0;
    FOR_EACH_VALUE(value, item)
    {
        int index = schema_word(schema, value, names, count);
        set |= index < 0 ? 0 : UINT64_C(1) << index;
    }
    return set;
}
