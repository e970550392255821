#include "tui/commands/status/status_json.h"

#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"

enum { JSON_VERSION = 1 };

void json_add_text(cJSON *object, const char *key, const char *text)
{
    cJSON_AddItemToObject(object, key,
                          text && *text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

static void add_number(cJSON *object, const char *key, double value)
{
    cJSON_AddItemToObject(object, key,
                          isnan(value) ? cJSON_CreateNull()
                                       : cJSON_CreateNumber(round(value * 1e4) / 1e4));
}

void json_add_int(cJSON *object, const char *key, int64_t value)
{
    cJSON_AddItemToObject(object, key,
                          is_known(value) ? cJSON_CreateNumber((double)value) : cJSON_CreateNull());
}

static void json_add_seconds(cJSON *object, const char *key, int64_t ms) /* Whole ones. */
{
    json_add_int(object, key, is_known(ms) ? ms / 1000 : UNKNOWN);
}

static void add_texts(cJSON *object, const char *key, const char *const *texts, size_t count)
{
    cJSON *array = cJSON_AddArrayToObject(object, key);
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(array, cJSON_CreateString(texts[i]));
}

cJSON *json_add_item(cJSON *array)
{
    cJSON *item = cJSON_CreateObject();
    cJSON_AddItemToArray(array, item);
    return item;
}

static cJSON *typed_value(enum value_type type, const char *text)
{
    if (type == VALUE_NULL)
        return cJSON_CreateNull();
    if (type == VALUE_BOOL)
        return cJSON_CreateBool(text_equal(text, "true"));
    if (type == VALUE_NUMBER && !isnan(text_to_double(text)))
        return cJSON_CreateNumber(text_to_double(text));
    return cJSON_CreateString(text);
}

static cJSON *expected_value(const char *text)
{
    bool is_bool = text_equal(text, "true") || text_equal(text, "false");
    return typed_value(is_bool ? VALUE_BOOL : VALUE_NUMBER, text);
}

cJSON *json_setting(const char *key, const char *text)
{
    if (!text || text_equal(text, "null"))
        return cJSON_CreateNull();
    bool is_text = text_ends_with(key, "version") || text_equal(key, "gpu_driver") ||
                   text_starts_with(key, "env.");
    return is_text ? cJSON_CreateString(text) : expected_value(text);
}

static void add_settings(cJSON *object, const char *key, const struct setting *settings,
                         size_t count)
{
    cJSON *values = cJSON_AddObjectToObject(object, key);
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToObject(values, settings[i].key,
                              typed_value(settings[i].type, settings[i].value));
}

static void add_configuration(cJSON *object, const struct service_status *status, bool with_args)
{
    const struct summary *summary = status->service->run->summary;
    bool is_current = status->state != STATE_UNKNOWN;
    size_t fact_count = is_current ? summary->fact_count : 0;
    add_settings(object, "facts", summary->facts, fact_count);
    cJSON *requested = cJSON_AddObjectToObject(object, "requested");
    for (size_t i = 0; i < fact_count; i++)
        if (summary->facts[i].requested)
            json_add_text(requested, summary->facts[i].key, summary->facts[i].requested);
    cJSON *args = with_args ? cJSON_AddObjectToObject(object, "args") : NULL;
    for (size_t i = 0; args && is_current && i < summary->arg_count; i++) {
        struct setting argument = summary_arg(summary, i);
        cJSON_AddItemToObject(args, argument.key, typed_value(argument.type, argument.value));
    }
    add_texts(object, "changes", status->changes, status->change_count);
}

static void add_findings(cJSON *object, const struct service_status *status)
{
    cJSON *ids = cJSON_AddArrayToObject(object, "findings");
    cJSON *details = cJSON_AddArrayToObject(object, "finding_details");
    bool listed[FINDING_COUNT] = {false};
    for (size_t i = 0; i < status->finding_count; i++) {
        const struct finding *finding = &status->findings[i];
        if (!listed[finding->id])
            cJSON_AddItemToArray(ids, cJSON_CreateString(finding_names[finding->id]));
        listed[finding->id] = true;
        cJSON *detail = json_add_item(details);
        json_add_text(detail, "id", finding_names[finding->id]);
        json_add_text(detail, "text", finding->text);
        json_add_text(detail, "evidence", finding->evidence);
    }
}

static void add_checks(cJSON *object, const struct service_status *status)
{
    cJSON *checks = cJSON_AddArrayToObject(object, "checks");
    for (size_t i = 0; i < status->check_count; i++) {
        const struct check *check = &status->checks[i];
        const struct setting *actual = check->actual;
        cJSON *item = json_add_item(checks);
        json_add_text(item, "key", check->expected->key);
        json_add_text(item, "status", check_status_names[check->status]);
        cJSON_AddItemToObject(item, "expected", expected_value(check->expected->value));
        cJSON_AddItemToObject(
            item, "actual", actual ? typed_value(actual->type, actual->value) : cJSON_CreateNull());
        json_add_text(item, "evidence", actual ? actual->evidence.text : NULL);
        json_add_text(item, "note", check->note);
    }
}

static void add_slowdowns(cJSON *object, const struct service_status *status)
{
    cJSON *list = cJSON_AddArrayToObject(object, "slowdowns");
    for (size_t i = 0; i < status->slowdown_count; i++) {
        const struct slowdown *slowdown = &status->slowdowns[i];
        cJSON *item = json_add_item(list);
        json_add_text(item, "id", slowdown_names[slowdown->id]);
        json_add_text(item, "phase", phase_names[slowdown->phase]);
        json_add_seconds(item, "seconds", slowdown->lost_ms);
        json_add_text(item, "text", slowdown->text);
        json_add_text(item, "advice", slowdown->advice);
    }
}

static void add_serving(cJSON *object, const struct service_status *status)
{
    if (status->state != STATE_READY && status->state != STATE_UNHEALTHY) {
        cJSON_AddNullToObject(object, "serving");
        return;
    }
    cJSON *serving = cJSON_AddObjectToObject(object, "serving");
    add_number(serving, "tokens_per_s", status->serving.tokens_per_s);
    json_add_int(serving, "running", status->serving.running);
    json_add_int(serving, "queued", status->serving.queued);
    add_number(serving, "kv_usage", status->serving.kv_usage);
}

static void add_gpu_indices(cJSON *object, const struct service_status *status)
{
    if (!status->gpus) {
        cJSON_AddNullToObject(object, "gpus");
        return;
    }
    const struct host *host = status->service->host;
    cJSON *indices = cJSON_AddArrayToObject(object, "gpus");
    for (size_t i = 0; i < host->gpu_count; i++)
        if (status->gpus >> i & 1)
            cJSON_AddItemToArray(indices, cJSON_CreateNumber(host->gpus[i].sample.index));
}

cJSON *json_service(const struct service_status *status, bool with_args)
{
    cJSON *object = cJSON_CreateObject();
    json_add_text(object, "name", status->service->spec.name);
    json_add_text(object, "group", service_group_name(status));
    json_add_text(object, "role", role_names[status->role]);
    json_add_text(object, "deployment", status->replica ? status->replica->deployment->name : NULL);
    json_add_text(object, "engine", status->engine ? status->engine->name : NULL);
    json_add_text(object, "run", status->service->run->id);
    json_add_text(object, "state", state_names[status->state]);
    json_add_text(object, "reason", status->reason);
    json_add_text(object, "phase", phase_names[status->phase]);
    add_number(object, "progress", status->progress);
    cJSON_AddBoolToObject(object, "quiet", status->quiet);
    json_add_seconds(object, "elapsed_s", status->elapsed_ms);
    json_add_seconds(object, "silent_s", status->silent_ms);
    json_add_seconds(object, "still_s", status->still_ms);
    json_add_seconds(object, "eta_s", status->eta_ms);
    json_add_int(object, "restarts", status->restarts);
    cJSON *behind = cJSON_AddArrayToObject(object, "behind_ranks");
    for (size_t i = 0; i < status->behind_count; i++)
        cJSON_AddItemToArray(behind, cJSON_CreateNumber(status->behind_ranks[i]));
    json_add_text(object, "cause", cause_names[status->cause]);
    json_add_text(object, "cause_line", status->cause_line);
    json_add_text(object, "advice", status->advice);
    add_configuration(object, status, with_args);
    add_findings(object, status);
    add_checks(object, status);
    add_slowdowns(object, status);
    add_serving(object, status);
    add_gpu_indices(object, status);
    return object;
}

static void add_gpu(cJSON *gpus, const struct gpu_sample *gpu)
{
    cJSON *object = json_add_item(gpus);
    json_add_int(object, "index", gpu->index);
    json_add_text(object, "name", gpu->name);
    json_add_int(object, "memory_used_mib", gpu->unified ? UNKNOWN : gpu->memory_used_mib);
    json_add_int(object, "memory_total_mib", gpu->unified ? UNKNOWN : gpu->memory_total_mib);
    json_add_int(object, "unified_used_mib", gpu->unified ? gpu->memory_used_mib : UNKNOWN);
    json_add_int(object, "utilization", gpu->utilization);
    json_add_int(object, "power_w", gpu->power_w);
    json_add_int(object, "temperature_c", gpu->temperature_c);
    json_add_text(object, "fault", gpu->fault);
    json_add_text(object, "warning", gpu->warning);
}

static void add_host(cJSON *hosts, const struct host_status *status, bool with_args)
{
    static const char *const link_names[] = {
        [LINK_CONNECTING] = "connecting", [LINK_UP] = "up", [LINK_DOWN] = "down"};
    const struct host *host = status->host;
    cJSON *object = json_add_item(hosts);
    json_add_text(object, "name", host->name);
    json_add_text(object, "link", link_names[host->link]);
    json_add_text(object, "error", host->link == LINK_CONNECTING ? NULL : status->error);
    json_add_text(object, "discovery_error", host->services_cut ? SERVICES_CUT_NOTE : NULL);
    json_add_text(object, "gpu_error", status->gpu_error);
    json_add_int(object, "ram_used_mib", status->current ? host->sample.ram_used_mib : UNKNOWN);
    json_add_int(object, "ram_total_mib", status->current ? host->sample.ram_total_mib : UNKNOWN);
    cJSON *gpus = cJSON_AddArrayToObject(object, "gpus");
    for (size_t i = 0; status->gpus_current && i < host->gpu_count; i++)
        add_gpu(gpus, &host->gpus[i].sample);
    cJSON *services = cJSON_AddArrayToObject(object, "services");
    for (size_t i = 0; i < status->service_count; i++)
        cJSON_AddItemToArray(services, json_service(&status->services[i], with_args));
}

static void add_verdict(cJSON *verdicts, const struct verdict *verdict)
{
    cJSON *object = json_add_item(verdicts);
    const struct deployment *deployment = verdict->deployment;
    const char *group = verdict->group ? service_group_name(verdict->subject) : NULL;
    json_add_text(object, "group", deployment && deployment->is_group ? deployment->name : group);
    json_add_text(object, "deployment", deployment ? deployment->name : NULL);
    json_add_text(object, "state", state_names[verdict->state]);
    cJSON *culprits = cJSON_AddArrayToObject(object, "culprits");
    for (size_t i = 0; i < verdict->culprit_count; i++)
        cJSON_AddItemToArray(culprits, cJSON_CreateString(verdict->culprits[i]->name));
    json_add_text(object, "text", verdict->text);
    add_texts(object, "evidence", verdict->evidence, verdict->evidence_count);
}

cJSON *json_status(const struct judgement *judgement, bool with_args)
{
    cJSON *document = cJSON_CreateObject();
    json_add_int(document, "version", JSON_VERSION);
    cJSON *verdicts = cJSON_AddArrayToObject(document, "verdicts");
    for (size_t i = 0; i < judgement->verdict_count; i++)
        add_verdict(verdicts, &judgement->verdicts[i]);
    cJSON *hosts = cJSON_AddArrayToObject(document, "hosts");
    for (size_t i = 0; i < judgement->host_count; i++)
        add_host(hosts, &judgement->hosts[i], with_args);
    return document;
}

void json_print(cJSON *document)
{
    char *text = cJSON_PrintUnformatted(document);
    if (!text)
        mem_exhausted();
    struct strbuf clean = {0}; /* A message that was cut to fit may end in half a character. */
    text_clean(&clean, text, strlen(text));
    puts(strbuf_text(&clean));
    strbuf_free(&clean);
    fflush(stdout);
    cJSON_free(text);
    cJSON_Delete(document);
}

void json_add_duration(cJSON *object, const char *key, int64_t ms)
{
    cJSON_AddItemToObject(
        object, key, is_known(ms) ? cJSON_CreateNumber((double)ms / 1000) : cJSON_CreateNull());
}
