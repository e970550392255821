#include "core/engines/fields.h"

#include <stdio.h>

#include "core/base/strbuf.h"
#include "core/base/text.h"

const cJSON *field(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

void fields_fail(struct fields *fields, const cJSON *item, const char *format, ...)
{
    if (fields->failed)
        return;
    char text[sizeof fields->error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    jsonfile_blame(fields->file, item, fields->error, "%s", text);
    fields->failed = true;
}

bool fields_known(struct fields *fields, const cJSON *object, const char *what,
                  const char *const *keys, size_t count)
{
    fields->failed = fields->failed ||
                     !jsonfile_check_keys(fields->file, object, what, keys, count, fields->error);
    return !fields->failed;
}

static const cJSON *typed(struct fields *fields, const cJSON *item,
                          cJSON_bool (*is_right)(const cJSON *), const char *kind)
{
    if (!item || is_right(item))
        return item;
    if (item->string)
        fields_fail(fields, item, "\"%s\" must be %s", item->string, kind);
    else
        fields_fail(fields, item, "this item must be %s", kind);
    return NULL;
}

static const char *text_of(struct fields *fields, const cJSON *item)
{
    return cJSON_GetStringValue(typed(fields, item, cJSON_IsString, "a string"));
}

const char *fields_text(struct fields *fields, const cJSON *object, const char *key)
{
    return text_of(fields, field(object, key));
}

bool fields_bool(struct fields *fields, const cJSON *object, const char *key)
{
    return cJSON_IsTrue(typed(fields, field(object, key), cJSON_IsBool, "true or false"));
}

const cJSON *fields_texts(struct fields *fields, const cJSON *object, const char *key)
{
    const cJSON *item = field(object, key);
    FOR_EACH_VALUE(value, item)
    {
        const char *text = text_of(fields, value);
        if (text && !*text)
            fields_fail(fields, value, "\"%s\" cannot hold an empty string", key);
    }
    return fields->failed ? NULL : item;
}

const cJSON *fields_list(struct fields *fields, const cJSON *object, const char *key)
{
    return typed(fields, field(object, key), cJSON_IsArray, "a list");
}

const cJSON *fields_table(struct fields *fields, const cJSON *object, const char *key)
{
    const cJSON *table = typed(fields, field(object, key), cJSON_IsObject, "an object");
    for (const cJSON *item = table ? table->child : NULL; item; item = item->next)
        text_of(fields, item);
    return fields->failed ? NULL : table;
}

struct pattern *fields_pattern(struct fields *fields, const cJSON *item)
{
    const char *source = text_of(fields, item);
    if (!source)
        return NULL;
    struct error reason;
    struct pattern *pattern = pattern_new(source, PATTERN_PLAIN, &reason);
    if (!pattern)
        fields_fail(fields, item, "%s", reason.text);
    return pattern;
}

int fields_word(struct fields *fields, const cJSON *item, const char *const *names, size_t count)
{
    const char *word = text_of(fields, item);
    if (!word)
        return -1;
    int index = text_index(word, names, count);
    if (index < 0)
        fields_fail(fields, item, "\"%.80s\" is not known here; did you mean \"%s\"?", word,
                    text_nearest(word, names, count));
    return index;
}

unsigned fields_words(struct fields *fields, const cJSON *item, const char *const *names,
                      size_t count)
{
    unsigned set = 0;
    FOR_EACH_VALUE(value, item)
    {
        int index = fields_word(fields, value, names, count);
        set |= index < 0 ? 0 : 1U << index;
    }
    return set;
}
