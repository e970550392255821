#include "core/config/fields.h"

#include <math.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/names.h"
#include "core/base/text.h"

enum { MAX_TEXT_BYTES = 16384 };

bool fields_place_error(const struct fields *fields, const cJSON *item)
{
    struct error cause = *fields->error;
    return fields_fail(fields, item, "%s", cause.text);
}

const cJSON *fields_find(const cJSON *object, const char *key)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(item) ? NULL : item;
}

bool fields_text(const struct fields *fields, const cJSON *object, const char *key, char **slot)
{
    const cJSON *item = fields_find(object, key);
    if (!item)
        return true;
    if (!cJSON_IsString(item))
        return fields_fail(fields, item, "\"%s\" must be text in double quotes", key);
    if (!*item->valuestring)
        return fields_fail(fields, item, "\"%s\" is empty; fill it in or leave it out", key);
    if (strlen(item->valuestring) > MAX_TEXT_BYTES)
        return fields_fail(fields, item, "\"%s\" is longer than the limit of %d bytes", key,
                           MAX_TEXT_BYTES);
    mem_set_string(slot, item->valuestring);
    return true;
}

bool fields_name(const struct fields *fields, const cJSON *object, const char *key, char **slot)
{
    const cJSON *item = fields_find(object, key);
    if (!fields_text(fields, object, key, slot))
        return false;
    char *what = mem_printf("the value of \"%s\"", key);
    bool sound =
        !item || names_check(*slot, what, fields->error) || fields_place_error(fields, item);
    free(what);
    return sound;
}

bool fields_flag(const struct fields *fields, const cJSON *object, const char *key, bool *slot)
{
    const cJSON *item = fields_find(object, key);
    if (item && !cJSON_IsBool(item))
        return fields_fail(fields, item, "\"%s\" must be true or false, without quotes", key);
    if (item)
        *slot = cJSON_IsTrue(item);
    return true;
}

double fields_number(const cJSON *item)
{
    if (cJSON_IsString(item))
        return text_to_double(item->valuestring);
    return cJSON_IsNumber(item) ? item->valuedouble : NAN;
}

bool fields_port(const struct fields *fields, const cJSON *object, int *slot)
{
    const cJSON *item = fields_find(object, "port");
    if (!item)
        return true;
    double port = fields_number(item);
    if (!(port >= 1 && port <= 65535) || port != floor(port))
        return fields_fail(fields, item, "\"port\" must be a whole number from 1 to 65535");
    *slot = (int)port;
    return true;
}

bool fields_choice(const struct fields *fields, const cJSON *object, const char *key,
                   const char *const *names, size_t count, int *slot)
{
    const cJSON *item = fields_find(object, key);
    if (!item)
        return true;
    int index = cJSON_IsString(item) ? text_index(item->valuestring, names, count) : -1;
    if (index >= 0) {
        *slot = index;
        return true;
    }
    struct strbuf choices = {0};
    for (size_t i = 0; i < count; i++) {
        strbuf_list_separator(&choices, i, count);
        strbuf_printf(&choices, "\"%s\"", names[i]);
    }
    jsonfile_blame(fields->file, item, fields->error, "\"%s\" must be one of %s", key,
                   strbuf_text(&choices));
    strbuf_free(&choices);
    return false;
}
