/* Discovers what runs on each host, whatever a fleet file lists for it, and prints a fleet file. */
#include <cJSON.h>
#include <stdio.h>
#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/kinds/collector.h"
#include "core/kinds/nodes/placement.h"
#include "tui/cli/tty_prompter.h"
#include "tui/commands/commands.h"
#include "tui/commands/session.h"

struct inquiry {
    struct collector *collector;
    bool is_answered;
    bool is_cut;
    char *error;
    cJSON *services;
};

struct init {
    struct inquiry *hosts;
    const struct fleet_spec *fleet;
    size_t node_count; /* Of schedulers. Their ids follow those of the hosts. */
    size_t unanswered;
};

static void add_text(cJSON *object, const char *key, const char *text)
{
    if (text)
        cJSON_AddStringToObject(object, key, text);
}

static void add_words(cJSON *object, const char *key, char *const *words, size_t count)
{
    if (count)
        cJSON_AddItemToObject(object, key,
                              cJSON_CreateStringArray((const char *const *)words, (int)count));
}

static cJSON *describe_service(const struct service_spec *spec)
{
    cJSON *service = cJSON_CreateObject();
    add_text(service, "name", spec->placed.home ? NULL : spec->name);
    add_text(service, service_kind_names[spec->kind], spec->source);
    cJSON *expect = spec->expect_count ? cJSON_AddObjectToObject(service, "expect") : NULL;
    for (size_t i = 0; i < spec->expect_count; i++)
        add_text(expect, spec->expect[i].key, spec->expect[i].value);
    return service;
}

/* Once, under its login host, on however many nodes it runs. */
static void add_job(const struct init *init, const struct service_spec *spec)
{
    cJSON *services =
        init->hosts[fleet_spec_find(init->fleet, spec->placed.home) - init->fleet->hosts].services;
    cJSON *job = describe_service(spec);
    const cJSON *known = services->child;
    while (known && !cJSON_Compare(known, job, true))
        known = known->next;
    if (known)
        cJSON_Delete(job);
    else
        cJSON_AddItemToArray(services, job);
}

static size_t next_node_id(void *context)
{
    struct init *init = context;
    return init->fleet->host_count + init->node_count++;
}

static void warn(void *context, const char *text)
{
    (void)context;
    command_fail(EXIT_DONE, "%s", text);
}

static void take_event(void *context, const struct event *event)
{
    struct init *init = context;
    if (event->kind == EVENT_SERVICE && event->service->placed.home) {
        add_job(init, event->service);
        return;
    }
    if (event->id.host >= init->fleet->host_count)
        return; /* It is one of a scheduler's nodes. */
    struct inquiry *host = &init->hosts[event->id.host];
    bool is_down = event->kind == EVENT_LINK && event->link.state == LINK_DOWN;
    if (host->is_answered)
        return;
    if (event->kind == EVENT_SERVICE)
        cJSON_AddItemToArray(host->services, describe_service(event->service));
    if (is_down)
        host->error = mem_strdup(event->link.error ? event->link.error : "it cannot be reached");
    host->is_cut = event->kind == EVENT_SERVICES_LISTED && event->listed.is_cut;
    host->is_answered = is_down || event->kind == EVENT_SERVICES_LISTED;
    if (host->is_answered && --init->unanswered == 0)
        uv_stop(uv_default_loop());
}

/* A host on which nothing was found gets no `services`, so that discovery goes on there. */
static void print_host(const struct host_spec *spec, const cJSON *services, bool is_last)
{
    cJSON *host = cJSON_CreateObject();
    add_text(host, "name", spec->name);
    add_text(host, "address", spec->address);
    add_text(host, "user", spec->user);
    if (spec->port)
        cJSON_AddNumberToObject(host, "port", spec->port);
    add_text(host, "identity", spec->identity);
    add_text(host, "jump", spec->jump);
    add_words(host, "via", spec->via, spec->via_count);
    if (spec->sudo)
        cJSON_AddTrueToObject(host, "sudo");
    if (spec->transport != TRANSPORT_AUTO)
        add_text(host, "transport", transport_choice_names[spec->transport]);
    add_words(host, "tags", spec->tags, spec->tag_count);

    char *text = cJSON_PrintUnformatted(host);
    printf("    %.*s%s", (int)strlen(text) - 1, text, services->child ? ",\"services\":[" : "");
    cJSON_free(text);
    for (const cJSON *service = services->child; service; service = service->next) {
        text = cJSON_PrintUnformatted(service);
        printf("\n      %s%s", text, service->next ? "," : "\n    ]");
        cJSON_free(text);
    }
    printf("}%s\n", is_last ? "" : ",");
    cJSON_Delete(host);
}

static void inquire(struct init *init, struct fleet_spec *fleet, const struct options *options,
                    const struct profiles *profiles)
{
    uv_loop_t *loop = uv_default_loop();
    struct prompter prompter = tty_prompter_open(loop);
    struct transport *transport = transport_new(
        loop, &(struct transport_options){.ssh_config = options->ssh_config, .prompter = prompter});
    struct placement *placement = placement_new(&(struct placement_options){
        .loop = loop,
        .transport = transport,
        .profiles = profiles,
        .scope = {1, .logs_only = true},
        .readonly = true,
        .sink = {take_event, init},
        .next_host_id = next_node_id,
        .warn = warn,
        .context = init,
    });
    for (size_t i = 0; i < fleet->host_count; i++) {
        struct host_spec *spec = &fleet->hosts[i];
        if (spec->is_cluster)
            continue;
        init->unanswered++;
        host_spec_clear_services(spec);
        spec->discover = true;
        init->hosts[i].services = cJSON_CreateArray();
        init->hosts[i].collector = collector_open(&(struct collector_options){
            .loop = loop,
            .transport = transport,
            .profiles = profiles,
            .host = spec,
            .host_index = i,
            .scope.tail_lines = 1,
            .sink = {take_event, init},
            .placement = placement,
        });
    }
    if (init->unanswered)
        uv_run(loop, UV_RUN_DEFAULT);
    placement_silence(placement);
    for (size_t i = 0; i < fleet->host_count; i++)
        if (init->hosts[i].collector)
            collector_close(init->hosts[i].collector);
    placement_free(placement);
    transport_close(transport);
    tty_prompter_close(prompter);
    session_end(NULL);
}

/* A namespace is not asked: its pods come and go, so the file says only how to choose them. */
static void print_clusters(const struct host_spec *host, bool is_last)
{
    for (const struct service_spec *spec = host->services, *end = spec + host->service_count;
         spec < end; spec++) {
        cJSON *cluster = describe_service(spec);
        cJSON_DeleteItemFromObject(cluster, "name");
        cJSON_DeleteItemFromObject(cluster, service_kind_names[spec->kind]);
        add_text(cluster, "context", spec->context);
        add_text(cluster, "namespace", strchr(host->name, ':') + 1);
        add_text(cluster, "workload", text_equal(spec->source, "*") ? NULL : spec->source);
        add_text(cluster, "selector", spec->selector);
        char *text = cJSON_PrintUnformatted(cluster);
        printf("    %s%s\n", text, is_last && spec + 1 == end ? "" : ",");
        cJSON_free(text);
        cJSON_Delete(cluster);
    }
}

static void print_fleet(const struct fleet_spec *fleet, const struct init *init)
{
    size_t clusters = 0;
    for (size_t i = 0; i < fleet->host_count; i++)
        clusters += fleet->hosts[i].is_cluster;
    printf("{\n  \"hosts\": [\n");
    for (size_t i = 0, left = fleet->host_count - clusters; i < fleet->host_count; i++)
        if (!fleet->hosts[i].is_cluster)
            print_host(&fleet->hosts[i], init->hosts[i].services, --left == 0);
    fputs(clusters ? "  ],\n  \"clusters\": [\n" : "", stdout);
    for (size_t i = 0; i < fleet->host_count; i++)
        if (fleet->hosts[i].is_cluster)
            print_clusters(&fleet->hosts[i], --clusters == 0);
    printf("  ]\n}\n");
}

enum exit_code command_init(const struct options *options, const struct profiles *profiles)
{
    struct selection selection = options->selection;
    selection.profiles = profiles;
    struct fleet_spec fleet = {0};
    struct error error;
    if (!selection_resolve(&selection, &fleet, &error))
        return command_fail(EXIT_USAGE, "%s", error.text);
    struct init init = {mem_alloc(fleet.host_count + 1, sizeof *init.hosts), &fleet, 0, 0};
    inquire(&init, &fleet, options, profiles);

    print_fleet(&fleet, &init);
    fflush(stdout);

    enum exit_code code = EXIT_DONE;
    for (size_t i = 0; i < fleet.host_count; i++) {
        const struct inquiry *host = &init.hosts[i];
        if (host->error)
            code = command_fail(EXIT_UNREACHABLE, "%s: %s", fleet.hosts[i].name, host->error);
        else if (host->is_cut)
            command_fail(EXIT_DONE, "%s: " SERVICES_CUT_NOTE, fleet.hosts[i].name);
        else if (host->services && !host->services->child)
            command_fail(EXIT_DONE,
                         "%s: no inference server was found; add its \"services\" by hand",
                         fleet.hosts[i].name);
        free(host->error);
        cJSON_Delete(host->services);
    }
    free(init.hosts);
    fleet_spec_clear(&fleet);
    return code;
}
