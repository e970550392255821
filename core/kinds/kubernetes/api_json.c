#include "core/kinds/kubernetes/api_json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/base/unknown.h"
#include "core/kinds/container/container_time.h"

const cJSON *api_find(const cJSON *object, const char *path)
{
    while (*path && object && cJSON_IsObject(object)) {
        size_t length = strcspn(path, ".");
        object = object->child;
        while (object && (strncmp(object->string, path, length) != 0 || object->string[length]))
            object = object->next;
        path += length + (path[length] == '.');
    }
    return *path || cJSON_IsNull(object) ? NULL : object;
}

const char *api_text(const cJSON *object, const char *path)
{
    return cJSON_GetStringValue(api_find(object, path));
}

int64_t api_number(const cJSON *object, const char *path, int64_t otherwise)
{
    const cJSON *item = api_find(object, path);
    return cJSON_IsNumber(item) && fabs(item->valuedouble) < INT32_MAX ? (int64_t)item->valuedouble
                                                                       : otherwise;
}

int64_t api_time(const cJSON *object, const char *path)
{
    const char *text = api_text(object, path);
    int64_t wall_ns = 0;
    return text && container_time_parse(text, &wall_ns) && wall_ns ? wall_ns / 1000000 : UNKNOWN;
}

const char *api_label(const cJSON *object, const char *key)
{
    const cJSON *found = cJSON_GetObjectItemCaseSensitive(api_find(object, "metadata.labels"), key);
    if (!found)
        found = cJSON_GetObjectItemCaseSensitive(api_find(object, "metadata.annotations"), key);
    return cJSON_GetStringValue(found);
}

const cJSON *api_first(const cJSON *list)
{
    return list && cJSON_IsArray(list) ? list->child : NULL;
}

const cJSON *api_item(const cJSON *list, const char *key, const char *value)
{
    FOR_EACH_ITEM(item, list)
    {
        if (value && text_equal(api_text(item, key), value))
            return item;
    }
    return NULL;
}

char *api_refusal(const struct http_result *result)
{
    cJSON *status = cJSON_Parse(result->body);
    const char *message = api_text(status, "message");
    struct strbuf words = {0};
    if (message)
        text_clean(&words, message, strnlen(message, 600));
    else if (result->status)
        strbuf_printf(&words, "the API server answered with HTTP status %d", result->status);
    else
        strbuf_puts(&words, "the API server did not answer");
    cJSON_Delete(status);
    return strbuf_take(&words);
}
