#include "tui/commands/monitor/metrics.h"

#include <math.h>
#include <string.h>

#include "core/base/mem.h"

/* The samples of one metric. */
struct family {
    struct strbuf *out;
    const char *name;
    struct strbuf labels; /* Those of the host, service or GPU that is being written. */
};

static void add_label(struct strbuf *labels, const char *name, const char *value)
{
    strbuf_printf(labels, "%s%s=\"", labels->length ? "," : "", name);
    for (const char *at = value ? value : ""; *at; at++) {
        if (strchr("\\\"\n", *at))
            strbuf_putc(labels, '\\');
        strbuf_putc(labels, (char)(*at == '\n' ? 'n' : *at));
    }
    strbuf_putc(labels, '"');
}

/* What is not known has no sample. `label` may be NULL. */
static void add_sample(struct family *family, const char *label, const char *text, double value)
{
    size_t length = family->labels.length;
    if (label)
        add_label(&family->labels, label, text);
    if (!isnan(value))
        strbuf_printf(family->out, "%s{%s} %.15g\n", family->name, family->labels.data, value);
    strbuf_truncate(&family->labels, length);
}

static void add_figure(struct family *family, int64_t figure, double scale)
{
    add_sample(family, NULL, NULL, is_known(figure) ? (double)figure * scale : NAN);
}

static void add_info(struct family *family, const struct service_status *status)
{
    add_label(&family->labels, "engine", status->engine ? status->engine->name : NULL);
    add_label(&family->labels, "group", service_group_name(status));
    add_label(&family->labels, "deployment",
              status->replica ? status->replica->deployment->name : NULL);
    add_sample(family, "role", role_names[status->role], 1);
}

static void add_state(struct family *family, const struct service_status *status)
{
    for (enum state state = 0; state < STATE_COUNT; state++)
        add_sample(family, "state", state_names[state], state == status->state);
}

static void add_phase(struct family *family, const struct service_status *status)
{
    for (enum phase phase = PHASE_NONE + 1; phase < PHASE_COUNT; phase++)
        add_sample(family, "phase", phase_names[phase], phase == status->phase);
}

static void add_start_duration(struct family *family, const struct service_status *status)
{
    add_figure(family, status->ready_after_ms, 1e-3);
}

static void add_restarts(struct family *family, const struct service_status *status)
{
    uint64_t serial = status->service->run->serial;
    add_figure(family, serial ? (int64_t)serial - 1 : 0, 1);
}

static void add_checks(struct family *family, const struct service_status *status)
{
    for (const struct check *check = status->checks; check < status->checks + status->check_count;
         check++)
        if (check->status != CHECK_PENDING && status->state > STATE_STOPPED)
            add_sample(family, "key", check->expected->key, check->status == CHECK_PASS);
}

static void add_findings(struct family *family, const struct service_status *status)
{
    bool listed[FINDING_COUNT] = {false};
    for (size_t i = 0; i < status->finding_count; i++) {
        enum finding_id id = status->findings[i].id;
        if (!listed[id])
            add_sample(family, "finding", finding_names[id], 1);
        listed[id] = true;
    }
}

static const struct {
    const char *name;
    const char *type;
    const char *help;
    void (*add)(struct family *family, const struct service_status *status);
} service_metrics[] = {
    {"coldwatch_service_info", "gauge", "Always 1; its labels describe the service.", add_info},
    {"coldwatch_service_state", "gauge", "1 for the current state, and 0 for the others.",
     add_state},
    {"coldwatch_service_phase", "gauge", "1 for the current phase, and 0 for the others.",
     add_phase},
    {"coldwatch_service_start_duration_seconds", "gauge",
     "How long the current run took to become ready.", add_start_duration},
    {"coldwatch_service_restarts_total", "counter",
     "The runs that began after the first that the monitor saw.", add_restarts},
    {"coldwatch_service_check_passed", "gauge", "Whether an expectation holds.", add_checks},
    {"coldwatch_service_finding", "gauge", "1 for each finding that is raised.", add_findings},
};

static const struct {
    const char *name;
    const char *help;
    size_t offset;
    double scale;
} gpu_metrics[] = {
#define AT(member) offsetof(struct gpu_sample, member)
    {"coldwatch_gpu_memory_used_bytes", "GPU memory in use.", AT(memory_used_mib), 1 << 20},
    {"coldwatch_gpu_memory_size_bytes", "All of the GPU's memory.", AT(memory_total_mib), 1 << 20},
    {"coldwatch_gpu_utilization_ratio", "How busy the GPU is, from 0 to 1.", AT(utilization), 0.01},
    {"coldwatch_gpu_power_watts", "The power that the GPU draws.", AT(power_w), 1},
    {"coldwatch_gpu_temperature_celsius", "The GPU's temperature.", AT(temperature_c), 1},
    {"coldwatch_gpu_fault", "Whether the GPU is lost or needs a reset.", AT(fault), 0},
};

static void begin_family(struct family *family, const char *name, const char *type,
                         const char *help)
{
    family->name = name;
    strbuf_printf(family->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void set_labels(struct family *family, const char *name, const char *value)
{
    strbuf_clear(&family->labels);
    add_label(&family->labels, name, value);
}

static void write_services(struct family *family, const struct judgement *judgement, size_t metric)
{
    begin_family(family, service_metrics[metric].name, service_metrics[metric].type,
                 service_metrics[metric].help);
    for (size_t h = 0; h < judgement->host_count; h++) {
        for (size_t s = 0; s < judgement->hosts[h].service_count; s++) {
            const struct service_status *status = &judgement->hosts[h].services[s];
            set_labels(family, "host", status->service->host->name);
            add_label(&family->labels, "service", status->service->spec.name);
            service_metrics[metric].add(family, status);
        }
    }
}

static void write_gpus(struct family *family, const struct judgement *judgement, size_t metric)
{
    begin_family(family, gpu_metrics[metric].name, "gauge", gpu_metrics[metric].help);
    for (size_t h = 0; h < judgement->host_count; h++) {
        const struct host *host = judgement->hosts[h].host;
        for (size_t g = 0; judgement->hosts[h].gpus_current && g < host->gpu_count; g++) {
            const struct gpu_sample *gpu = &host->gpus[g].sample;
            const void *member = (const char *)gpu + gpu_metrics[metric].offset;
            set_labels(family, "host", host->name);
            strbuf_printf(&family->labels, ",gpu=\"%d\"", gpu->index);
            if (member == gpu->fault)
                add_figure(family, *gpu->fault != '\0', 1);
            else
                add_figure(family, *(const int64_t *)member, gpu_metrics[metric].scale);
        }
    }
}

static void write_replicas(struct family *family, const struct judgement *judgement,
                           bool only_serving)
{
    for (size_t d = 0; d < judgement->deployment_count; d++) {
        set_labels(family, "deployment", judgement->deployments[d].name);
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            const struct role_status *status = &judgement->deployments[d].roles[role];
            if (status->replica_count)
                add_sample(family, "role", role_names[role],
                           (double)(only_serving ? status->serving_count : status->replica_count));
        }
    }
}

void metrics_write(const struct judgement *judgement, struct strbuf *out)
{
    struct family family = {.out = out};
    begin_family(&family, "coldwatch_host_up", "gauge",
                 "Whether the link to the host is up and the host answers.");
    for (size_t h = 0; h < judgement->host_count; h++) {
        set_labels(&family, "host", judgement->hosts[h].host->name);
        add_figure(&family, judgement->hosts[h].current, 1);
    }
    for (size_t i = 0; i < COUNT_OF(service_metrics); i++)
        write_services(&family, judgement, i);
    begin_family(&family, "coldwatch_deployment_replicas", "gauge", "The replicas of a role.");
    write_replicas(&family, judgement, false);
    begin_family(&family, "coldwatch_deployment_serving_replicas", "gauge",
                 "The replicas of a role that serve.");
    write_replicas(&family, judgement, true);
    for (size_t i = 0; i < COUNT_OF(gpu_metrics); i++)
        write_gpus(&family, judgement, i);
    strbuf_free(&family.labels);
}
