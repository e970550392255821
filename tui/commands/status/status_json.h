/* The JSON of the public contract. What is not known is null, never 0. */
#ifndef CW_COMMANDS_STATUS_JSON_H
#define CW_COMMANDS_STATUS_JSON_H
#include <cJSON.h>

#include "core/judge/judge.h"

cJSON *json_service(const struct service_status *status, bool with_args);
cJSON *json_status(const struct judgement *judgement, bool with_args);

/* Prints it as one line on stdout, flushes, and frees it. */
void json_print(cJSON *document);

void json_add_text(cJSON *object, const char *key, const char *text); /* NULL and "" give null. */
void json_add_int(cJSON *object, const char *key, int64_t value);
void json_add_duration(cJSON *object, const char *key, int64_t ms); /* In seconds. */
cJSON *json_add_item(cJSON *array);                                 /* An empty object. */
cJSON *json_setting(const char *key, const char *text); /* A stored one, typed by its look. */
#endif
