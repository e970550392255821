/* One pod of a watched namespace, and whether it is a server. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/clamp.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/engine_sniffer.h"
#include "core/kinds/kubernetes/api_json.h"
#include "core/kinds/kubernetes/cluster.h"

enum { SNIFFED_BYTES = 128 << 10, SNIFF_GAP_MIN_MS = 2000, SNIFF_RETRY_MS = 15000 };

static bool matches(const char *glob, const char *name)
{
    return name && fnmatch(glob, name, 0) == 0;
}

/* An entry that names the pod's workload comes before one that takes all. */
static const struct service_spec *find_wanted(const struct pod *pod)
{
    const struct service_spec *found = NULL;
    for (size_t i = 0; i < pod->set->wanted_count; i++) {
        const char *glob = pod->set->wanted[i]->source;
        if ((matches(glob, pod->membership.workload) || matches(glob, pod->name) ||
             matches(glob, pod->membership.group) || matches(glob, pod->membership.deployment)) &&
            (!found || text_equal(found->source, "*")))
            found = pod->set->wanted[i];
    }
    return found;
}

/* A workload that is named in full is meant, whatever script it runs. */
bool pod_is_server(const struct pod *pod)
{
    const struct service_spec *wanted = pod->wanted;
    return wanted && (pod->command.is_server || pod->membership.serves || wanted->engine ||
                      wanted->ready || text_equal(wanted->source, pod->membership.workload) ||
                      text_equal(wanted->source, pod->name));
}

static bool may_replace_a_member(const struct pod *pod)
{
    for (size_t i = 0; i < pod->set->pod_count; i++)
        if (pod->set->pods[i]->member &&
            text_equal(pod->set->pods[i]->membership.workload, pod->membership.workload))
            return true;
    return false;
}

struct pod *pod_new(struct pod_set *set, const cJSON *object)
{
    const char *uid = api_text(object, "metadata.uid"), *name = api_text(object, "metadata.name");
    if (!uid || !name || !names_check(uid, "a uid", &(struct error){""}) ||
        !names_check(name, "a name", &(struct error){""}))
        return NULL;
    struct strbuf path = {0};
    strbuf_printf(&path, "/api/v1/namespaces/%s", set->name);
    http_add_escaped(&path, "/pods/", name);
    struct pod *pod = mem_alloc(1, sizeof *pod);
    *pod = (struct pod){.set = set,
                        .uid = mem_strdup(uid),
                        .name = mem_strdup(name),
                        .path = strbuf_take(&path),
                        .membership = membership_of(set->cluster->workloads, object),
                        .gone_ms = UNKNOWN,
                        .left_ms = UNKNOWN,
                        .died_ms = UNKNOWN,
                        .ended_run = UNKNOWN,
                        .first_seen_ms = placement_now(set->cluster->placement),
                        .sniffed_ms = UNKNOWN,
                        .memory = {UNKNOWN, UNKNOWN}};
    pod->wanted = find_wanted(pod);
    pod->command = pod_command_read(set->cluster->placement->options.profiles, object,
                                    pod->wanted ? pod->wanted : set->wanted[0]);
    if (!pod->command.container ||
        !(pod_is_server(pod) || (pod->wanted && pod->command.has_accelerator) ||
          may_replace_a_member(pod))) {
        pod_free(pod);
        return NULL;
    }
    pod_update(pod, object);
    return pod;
}

void pod_read_state(struct pod *pod)
{
    pod->state = pod_state_read(pod->object, pod->command.container, &pod->events, &pod->memory);
}

void pod_update(struct pod *pod, const cJSON *object)
{
    cJSON_Delete(pod->object);
    pod->object = cJSON_Duplicate(object, true);
    cJSON_DeleteItemFromObjectCaseSensitive(
        cJSON_GetObjectItemCaseSensitive(pod->object, "metadata"), "managedFields");
    pod->is_stale = false;
    pod->gone_ms = UNKNOWN;
    pod_read_state(pod);
}

static void feed_pipeline(void *context, int64_t wall_ns, const char *bytes, size_t length)
{
    (void)wall_ns;
    line_pipeline_put(context, bytes, length);
}

static void take_sniff(void *context, const struct http_result *result)
{
    struct pod *pod = context;
    struct line_pipeline pipeline;
    struct stamped_lines lines = {.take = feed_pipeline, .context = &pipeline};
    engine_sniffer_begin(&pipeline, pod->set->cluster->placement->options.profiles);
    stamped_lines_feed(&lines, result->body, strlen(result->body));
    pod->command.is_server = engine_sniffer_end(&pipeline);
    pod->sniff = NULL;
    pod->is_sniff_answered = (result->status == 200 && result->is_whole) || result->status == 403;
    stamped_lines_clear(&lines);
    cluster_hurry(pod->set->cluster);
}

/* Its log is looked at ever more rarely, until it is old enough to have shown an engine. */
void pod_sniff(struct pod *pod)
{
    struct cluster *cluster = pod->set->cluster;
    if (!pod->wanted || pod->member || pod->sniff || pod_is_server(pod) || pod->state.is_leaving ||
        !text_equal(pod->state.log_container, pod->command.container))
        return;
    int64_t now_ms = placement_now(cluster->placement);
    int64_t age_ms = span_between(
        api_proxy_local_ms(cluster->proxy, pod->state.run.unit.started_ms), pod->sniffed_ms);
    int64_t gap_ms = clamp(age_ms / 4, SNIFF_GAP_MIN_MS,
                           pod->is_sniff_answered ? SNIFFED_AGE_MS : SNIFF_RETRY_MS);
    if (is_known(pod->sniffed_ms) &&
        ((age_ms > SNIFFED_AGE_MS && pod->is_sniff_answered) || now_ms - pod->sniffed_ms < gap_ms))
        return;
    struct strbuf path = {0};
    pod_log_path(&path, pod->path, pod->command.container, false);
    strbuf_printf(&path, "&limitBytes=%d", SNIFFED_BYTES);
    pod->sniffed_ms = now_ms;
    pod->is_sniff_answered = false;
    pod->sniff =
        http_start(api_proxy_http(cluster->proxy),
                   &(struct http_request){
                       .path = path.data, .patience_s = 5, .done = take_sniff, .context = pod});
    strbuf_free(&path);
}

void pod_pause(struct pod *pod)
{
    http_cancel(&pod->sniff);
    for (size_t i = 0; i < pod->log_count; i++)
        pod_log_pause(pod->logs[i]);
}

void pod_free(struct pod *pod)
{
    http_cancel(&pod->sniff);
    pod_drop_logs(pod);
    member_remove(pod->member);
    membership_clear(&pod->membership);
    pod_command_clear(&pod->command);
    cJSON_Delete(pod->object);
    free(pod->logs);
    free(pod->uid);
    free(pod->name);
    free(pod->path);
    free(pod);
}
