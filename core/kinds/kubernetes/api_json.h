/* Values out of the API's objects, any of which may be NULL. A path is keys joined by dots. */
#ifndef CW_KINDS_KUBERNETES_API_JSON_H
#define CW_KINDS_KUBERNETES_API_JSON_H
#include <cjson/cJSON.h>
#include <stdint.h>

#include "core/kinds/kubernetes/http.h"

const cJSON *api_find(const cJSON *object, const char *path);
const char *api_text(const cJSON *object, const char *path);                  /* Or NULL. */
int64_t api_number(const cJSON *object, const char *path, int64_t otherwise); /* Within 31 bits. */
int64_t api_time(const cJSON *object, const char *path);     /* Wall milliseconds, or UNKNOWN. */
const char *api_label(const cJSON *object, const char *key); /* A label, else an annotation. */

/* The item of a list whose `key` has this value, or NULL. */
const cJSON *api_item(const cJSON *list, const char *key, const char *value);

/* Why a request failed, in the server's own words if it gave any. The caller frees it. */
char *api_refusal(const struct http_result *result);

const cJSON *api_first(const cJSON *list); /* NULL unless it is a list with an item. */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): item is declared here. */
#define FOR_EACH_ITEM(item, list) for (const cJSON *item = api_first(list); item; item = item->next)

#endif
