/* Keeps the pods of a namespace, and decides which of them are shown, and which replaces which. */
#include <stdlib.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/kinds/kubernetes/api_json.h"
#include "core/kinds/kubernetes/cluster.h"

enum {
    LINGER_MS = 20000,             /* A pod that is gone waits so long for a successor. */
    EVIDENCE_KEPT_MS = 10 * 60000, /* The same, if it died and its group has newer pods. */
    STAMP_SLACK_MS = 5000,
    DEATH_SHOWN_MS = 3000,
    PLACED_WITHIN_MS = 1000,
};

static int64_t now_of(const struct pod_set *set)
{
    return placement_now(set->cluster->placement);
}

static struct pod *find_pod(const struct pod_set *set, const char *uid)
{
    for (size_t i = 0; i < set->pod_count; i++)
        if (text_equal(set->pods[i]->uid, uid))
            return set->pods[i];
    return NULL;
}

static int64_t created_ms(const struct pod *pod)
{
    return api_time(pod->object, "metadata.creationTimestamp");
}

static void add_pod(struct pod_set *set, struct pod *pod)
{
    *ARRAY_PUSH(set->pods, set->pod_count) = pod;
    size_t at = set->pod_count - 1;
    for (; at > 0 && created_ms(set->pods[at - 1]) > created_ms(pod); at--)
        set->pods[at] = set->pods[at - 1];
    set->pods[at] = pod;
}

static void take_pod(void *context, const cJSON *object, bool is_deleted)
{
    struct pod_set *set = context;
    const char *uid = api_text(object, "metadata.uid");
    struct pod *pod = find_pod(set, uid);
    for (size_t i = 0; !pod && i < set->cluster->set_count; i++)
        if (find_pod(set->cluster->sets[i], uid))
            return; /* Another selector has chosen it. */
    if (pod)
        pod_update(pod, object);
    else if (!is_deleted && (pod = pod_new(set, object)))
        add_pod(set, pod);
    if (pod && is_deleted)
        pod->gone_ms = now_of(set);
    if (pod)
        cluster_hurry(set->cluster);
}

static void take_event(void *context, const cJSON *event, bool is_deleted)
{
    struct pod_set *set = context;
    struct pod *pod = is_deleted ? NULL : find_pod(set, api_text(event, "involvedObject.uid"));
    if (!pod)
        return;
    pod_events_add(&pod->events, event, pod->command.container);
    pod_read_state(pod);
    cluster_hurry(set->cluster);
}

static void on_events_listed(void *context)
{
    struct pod_set *set = context;
    set->are_events_listed = true;
    cluster_hurry(set->cluster);
}

/* Pods can be watched without their events, and doctor says what is then missed. */
static void on_events_refused(void *context, const struct http_result *result)
{
    (void)result;
    on_events_listed(context);
}

static struct api_watch *start_watch(struct pod_set *set, const char *query, const char *value,
                                     struct api_watch_events events)
{
    struct strbuf path = {0};
    strbuf_printf(&path, "/api/v1/namespaces/%s/", set->name);
    http_add_escaped(&path, query, value);
    struct api_watch *watch =
        api_watch_start(api_proxy_http(set->cluster->proxy), set->cluster->placement->options.loop,
                        path.data, events);
    strbuf_free(&path);
    return watch;
}

static void on_pods_listing(void *context)
{
    struct pod_set *set = context;
    for (size_t i = 0; i < set->pod_count; i++)
        set->pods[i]->is_stale = true;
}

static void on_pods_listed(void *context)
{
    struct pod_set *set = context;
    for (size_t i = 0; i < set->pod_count; i++)
        if (set->pods[i]->is_stale && !is_known(set->pods[i]->gone_ms))
            set->pods[i]->gone_ms = now_of(set);
    set->are_pods_listed = true;
    if (!set->event_watch)
        set->event_watch = start_watch(
            set, "events?fieldSelector=", "involvedObject.kind=Pod",
            (struct api_watch_events){NULL, take_event, on_events_listed, on_events_refused, set});
    cluster_hurry(set->cluster);
}

static void hold_home(struct pod_set *set, bool is_needed)
{
    if (is_needed && !set->home) {
        set->home = site_hold_node(&set->home_site, set->host->name);
    } else if (!is_needed) {
        node_release(set->home);
        set->home = NULL;
    }
}

/* Takes over the error. */
static void fail(struct pod_set *set, char *error)
{
    site_set_link(&set->home_site, &(struct link_status){LINK_DOWN, LINK_FAILURE_CONFIG, error, 0});
    hold_home(set, true);
    for (size_t i = 0; i < set->pod_count; i++)
        if (set->pods[i]->member)
            service_report_problem(&set->pods[i]->member->service, "%s", error);
    free(error);
}

static void on_pods_refused(void *context, const struct http_result *result)
{
    struct pod_set *set = context;
    char *words = api_refusal(result);
    set->are_pods_listed = false;
    if (result->status == 403)
        fail(set, mem_printf("%s. Check the namespace's name, or ask for get, list and watch on "
                             "pods, pods/log and events there",
                             words));
    else if (result->status == 400)
        fail(set, mem_printf("%s. Write the selector as for `kubectl get pods -l`", words));
    else
        fail(set, mem_printf("its pods cannot be listed: %s", words));
    free(words);
}

static void warn_of_nothing(const struct pod_set *set)
{
    const struct placement_options *options = &set->cluster->placement->options;
    const char *workload = set->wanted[0]->source;
    if (text_equal(workload, "*"))
        return;
    char *text = mem_printf("%s has no pod of a workload named %s so far; `kubectl get pods -n %s` "
                            "lists those that it has",
                            set->host->name, workload, set->name);
    options->warn(options->context, text);
    free(text);
}

/* The pods of a namespace that does not exist are listed as none. */
static void take_namespace(void *context, const struct http_result *result)
{
    struct pod_set *set = context;
    set->namespace_call = NULL;
    set->is_missing = result->status == 404;
    if (set->is_missing)
        fail(set, mem_printf("there is no namespace %s: `kubectl get namespaces` lists them, and "
                             "--context chooses another cluster",
                             set->name));
    else
        warn_of_nothing(set);
    cluster_hurry(set->cluster);
}

static bool is_home_settled(struct pod_set *set, bool has_members)
{
    if (!has_members && !set->was_shown && !set->was_found_empty) {
        char *path = mem_printf("/api/v1/namespaces/%s", set->name);
        set->namespace_call =
            http_start(api_proxy_http(set->cluster->proxy),
                       &(struct http_request){
                           .path = path, .patience_s = 10, .done = take_namespace, .context = set});
        set->was_found_empty = true;
        free(path);
    }
    set->was_shown |= has_members;
    return set->was_shown || !(set->namespace_call || set->is_missing);
}

static bool can_follow(const struct pod *pod, const struct pod *former)
{
    if (!former->member || former == pod ||
        !(former->state.is_leaving || is_known(former->gone_ms)))
        return false;
    if (text_equal(pod->name, former->name))
        return true;
    int64_t left_ms = is_known(former->memory.deleted_ms) ? former->memory.deleted_ms
                                                          : former->state.run.unit.ended_ms;
    return text_equal(pod->membership.history_name, former->membership.history_name) &&
           text_equal(pod->membership.group, former->membership.group) &&
           created_ms(pod) >= created_ms(former) && created_ms(pod) + STAMP_SLACK_MS >= left_ms;
}

static struct pod *find_predecessor(const struct pod *pod)
{
    struct pod *found = NULL;
    for (size_t i = 0; i < pod->set->pod_count; i++) {
        struct pod *former = pod->set->pods[i];
        if (can_follow(pod, former) && (!found || text_equal(former->name, pod->name)))
            found = former;
    }
    return found;
}

static bool has_newer_sibling(const struct pod *pod)
{
    for (size_t i = 0; i < pod->set->pod_count; i++) {
        const struct pod *other = pod->set->pods[i];
        if (!is_known(other->gone_ms) && pod->membership.group &&
            created_ms(other) > created_ms(pod) &&
            text_equal(other->membership.group, pod->membership.group))
            return true;
    }
    return false;
}

/* A StatefulSet makes its pods one by one, so a successor may be minutes away. */
static bool is_forgotten(const struct pod *pod)
{
    int64_t gone_for_ms = span_between(pod->gone_ms, now_of(pod->set));
    if (!is_known(gone_for_ms) || !pod->member)
        return is_known(gone_for_ms);
    bool is_evidence = pod_died(pod) && !pod->is_restarted && has_newer_sibling(pod);
    return gone_for_ms > (is_evidence ? EVIDENCE_KEPT_MS : LINGER_MS);
}

/* A death stays on the screen for a moment, and the next pod gets a moment to find a node. */
static bool keeps_its_card(const struct pod *former, const struct pod *next)
{
    int64_t now_ms = now_of(former->set);
    return (is_known(former->died_ms) && now_ms - former->died_ms < DEATH_SHOWN_MS) ||
           (next->first_seen_ms > former->first_seen_ms + PLACED_WITHIN_MS &&
            next->state.run.unit.activity == UNIT_QUEUED &&
            now_ms - next->first_seen_ms < PLACED_WITHIN_MS);
}

static void advance_pod(struct pod *pod)
{
    if (pod->is_replaced || (!pod->member && is_known(pod->gone_ms)))
        return;
    struct pod *predecessor = pod->member ? NULL : find_predecessor(pod);
    if (predecessor && keeps_its_card(predecessor, pod))
        return;
    if (pod->member || predecessor || pod_is_server(pod)) {
        pod_place(pod, predecessor);
        pod_report(pod);
    }
}

void pod_set_advance(struct pod_set *set)
{
    if (!set->are_pods_listed || !set->are_events_listed)
        return;
    bool is_sniffing = false, has_members = false;
    for (size_t i = 0; i < set->pod_count; i++) {
        pod_sniff(set->pods[i]);
        is_sniffing |= set->pods[i]->sniff != NULL;
    }
    if (is_sniffing && set->home_site.link.state != LINK_UP)
        return;
    for (size_t i = 0; i < set->pod_count; i++)
        has_members |= set->pods[i]->member || pod_is_server(set->pods[i]);
    if (is_home_settled(set, has_members))
        site_set_link(&set->home_site, &set->cluster->nodes.link);
    for (size_t i = 0; i < set->pod_count; i++)
        advance_pod(set->pods[i]);
    has_members = false;
    for (size_t i = set->pod_count; i-- > 0;) {
        struct pod *pod = set->pods[i];
        if (!is_forgotten(pod)) {
            has_members |= pod->member != NULL;
            continue;
        }
        ARRAY_REMOVE(set->pods, set->pod_count, pod);
        pod_free(pod);
    }
    hold_home(set, !has_members);
    site_tick(&set->home_site);
}

static void stop_requests(struct pod_set *set)
{
    api_watch_stop(&set->pod_watch);
    api_watch_stop(&set->event_watch);
    http_cancel(&set->namespace_call);
    set->are_pods_listed = set->are_events_listed = set->was_found_empty = false;
    for (size_t i = 0; i < set->pod_count; i++)
        pod_pause(set->pods[i]);
}

void pod_set_link_changed(struct pod_set *set, const struct link_status *status)
{
    stop_requests(set);
    if (status->state == LINK_UP)
        set->pod_watch =
            start_watch(set, "pods?labelSelector=", set->selector,
                        (struct api_watch_events){on_pods_listing, take_pod, on_pods_listed,
                                                  on_pods_refused, set});
    else
        site_set_link(&set->home_site, status);
}

struct pod_set *pod_set_new(struct cluster *cluster, const struct host_spec *host,
                            const char *selector)
{
    struct pod_set *set = mem_alloc(1, sizeof *set);
    *set = (struct pod_set){.cluster = cluster,
                            .host = host,
                            .name = cluster_namespace(host->name),
                            .selector = selector,
                            .home_site = cluster->nodes};
    hold_home(set, true);
    return set;
}

void pod_set_free(struct pod_set *set)
{
    stop_requests(set);
    for (size_t i = 0; i < set->pod_count; i++)
        pod_free(set->pods[i]);
    hold_home(set, false);
    site_clear(&set->home_site);
    free(set->pods);
    free(set->wanted);
    free(set);
}
