/* What can be asked of a pod: a restart, older log, and a shell. */
#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/kinds/kubernetes/api_json.h"
#include "core/kinds/kubernetes/cluster.h"
#include "core/kinds/kubernetes/pod_exec.h"
#include "core/kinds/kubernetes/pod_page.h"

enum { DELETE_PATIENCE_S = 30 };

struct deletion {
    struct pod *pod;
    struct http_call *call;
    control_fn *done;
    void *context;
};

static void cancel_deletion(void *work)
{
    http_cancel(&((struct deletion *)work)->call);
    free(work);
}

static void take_deletion(void *context, const struct http_result *result)
{
    struct deletion deletion = *(struct deletion *)context;
    free(context);
    /* With 404 and 409, that pod is gone already: its operator may have been quicker. */
    bool is_gone = result->status / 100 == 2 || result->status == 404 || result->status == 409;
    enum control_end end = is_gone                     ? CONTROL_DONE
                           : result->status / 100 == 4 ? CONTROL_FAILED
                                                       : CONTROL_UNCERTAIN;
    char *words = api_refusal(result);
    char *why =
        is_gone ? NULL
                : mem_printf("%s%s", words,
                             result->status == 403 ? ". A restart needs the right to `delete` pods"
                                                   : "");
    deletion.pod->is_restarted &= end != CONTROL_FAILED;
    deletion.done(deletion.context, &(struct control_result){end, why});
    free(words);
    free(why);
}

/* By its uid, so that a newer pod of the same name is left alone. */
static struct cancellation restart(void *owner, control_fn *done, void *context)
{
    struct pod *pod = owner;
    struct deletion *deletion = mem_alloc(1, sizeof *deletion);
    cJSON *options = cJSON_CreateObject();
    cJSON_AddStringToObject(cJSON_AddObjectToObject(options, "preconditions"), "uid", pod->uid);
    char *json = cJSON_PrintUnformatted(options);
    pod->is_restarted = true;
    *deletion = (struct deletion){.pod = pod, .done = done, .context = context};
    deletion->call = http_start(api_proxy_http(pod->set->cluster->proxy),
                                &(struct http_request){.method = "DELETE",
                                                       .path = pod->path,
                                                       .json = json,
                                                       .patience_s = DELETE_PATIENCE_S,
                                                       .done = take_deletion,
                                                       .context = deletion});
    cJSON_free(json);
    cJSON_Delete(options);
    return (struct cancellation){cancel_deletion, deletion};
}

/* How many runs ago, or UNKNOWN for a run of another pod. */
static int64_t runs_back(const struct pod *pod, const struct log_request *request)
{
    /* As for kubectl, a run that has ended is the previous one of the run that is to come. */
    if (request->is_previous || !request->run_id)
        return request->is_previous && pod->state.run.unit.activity != UNIT_AWAITING_RESTART;
    if (!text_starts_with(request->run_id, pod->uid) || request->run_id[strlen(pod->uid)] != '/')
        return UNKNOWN;
    return span_between(text_to_int(request->run_id + strlen(pod->uid) + 1),
                        pod->state.restart_count);
}

static struct cancellation fetch_log(void *owner, const struct log_request *request,
                                     log_page_fn *done, void *context)
{
    struct pod *pod = owner;
    int64_t back = runs_back(pod, request);
    bool is_kept = back == 0 || (back == 1 && pod->state.has_last_run);
    if (!is_kept || is_known(pod->gone_ms))
        return member_refuse_page(pod->member,
                                  "Kubernetes keeps only the logs of a pod's last two runs, and "
                                  "none of a pod that was replaced",
                                  done, context);
    struct strbuf path = {0};
    const char *container =
        pod->state.log_container ? pod->state.log_container : pod->command.container;
    pod_log_path(&path, pod->path, container, back == 1);
    struct cancellation cancellation =
        pod_page_fetch(pod->set->cluster->proxy, pod->member->node->host.profiles, path.data,
                       request, done, context);
    strbuf_free(&path);
    return cancellation;
}

static bool route(void *owner, size_t attempt, struct agent_route *found)
{
    const struct pod *pod = owner;
    const struct cluster *cluster = pod->set->cluster;
    const char *socket_path = http_socket(api_proxy_http(cluster->proxy));
    if (attempt > 0 || !socket_path)
        return false;
    found->host.name = mem_strdup(pod->name);
    found->connection = pod_exec_connection(cluster->placement->options.loop, socket_path,
                                            pod->path, pod->command.container);
    return true;
}

static void shell_host(void *owner, struct host_spec *host)
{
    const struct pod *pod = owner;
    struct names words = {0};
    api_access_add_words(pod->set->cluster->access, &words);
    names_add(&words, "exec");
    names_add(&words, "-i");
    names_take(&words, mem_printf("--namespace=%s", pod->set->name));
    names_take(&words, mem_printf("--container=%s", pod->command.container));
    names_add(&words, pod->name);
    names_add(&words, "--");
    *host = (struct host_spec){
        .address = mem_strdup("local"), .via = words.items, .via_count = words.count};
}

const struct member_ops pod_requests = {restart, fetch_log, route, shell_host};
