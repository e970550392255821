#include "tui/commands/status/status_text.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "core/base/format.h"
#include "core/base/hash.h"
#include "core/base/mem.h"

int status_label_width(const struct judgement *judgement)
{
    size_t widest = 0;
    for (size_t h = 0; h < judgement->host_count; h++) {
        const struct host *host = judgement->hosts[h].host;
        for (size_t s = 0; s < host->service_count; s++) {
            size_t width = strlen(host->name) + 1 + strlen(host->services[s]->spec.name);
            widest = width > widest ? width : widest;
        }
    }
    return widest < LABEL_MAX_COLUMNS ? (int)widest : LABEL_MAX_COLUMNS;
}

static void begin_part(struct strbuf *out, size_t start)
{
    strbuf_puts(out, out->length > start ? "; " : "");
}

static void add_start_progress(const struct service_status *status, struct strbuf *out)
{
    strbuf_puts(out, phase_names[status->phase]);
    if (status->phase_done)
        strbuf_puts(out, " done");
    else if (!isnan(status->progress))
        strbuf_printf(out, " %.0f%%", status->progress * 100);
    if (is_known(status->eta_ms))
        strbuf_printf(out, ", about %s left", format_stopwatch(status->eta_ms).text);
    if (status->pace)
        strbuf_printf(out, ", %s", status->pace);
}

static void add_serving(const struct serving_figures *serving, struct strbuf *out)
{
    strbuf_printf(out, "%s tok/s", format_count(llround(serving->tokens_per_s)).text);
    if (is_known(serving->running))
        strbuf_printf(out, ", %s running", format_count(serving->running).text);
    if (serving->queued > 0)
        strbuf_printf(out, ", %s queued", format_count(serving->queued).text);
    if (!isnan(serving->kv_usage))
        strbuf_printf(out, ", kv %.0f%%", serving->kv_usage * 100);
}

void status_line(const struct service_status *status, int label_width, struct strbuf *out)
{
    const struct service *service = status->service;
    int name_width = label_width - (int)strlen(service->host->name) - 1;
    strbuf_printf(out, "%s/%-*s  %-9s %6s  ", service->host->name, name_width > 0 ? name_width : 0,
                  service->spec.name, state_names[status->state],
                  is_known(status->elapsed_ms) ? format_stopwatch(status->elapsed_ms).text : "");
    size_t start = out->length;
    bool on_its_way = status->state == STATE_STARTING || status->state == STATE_WAITING ||
                      status->state == STATE_STUCK;
    if (on_its_way && status->phase != PHASE_NONE)
        add_start_progress(status, out);
    else if (status->state == STATE_READY && !isnan(status->serving.tokens_per_s))
        add_serving(&status->serving, out);
    if (status->reason) {
        begin_part(out, start);
        strbuf_puts(out, status->reason);
    }
    if (status->comeback) {
        begin_part(out, start);
        strbuf_puts(out, status->comeback);
    }
    while (out->data[out->length - 1] == ' ')
        strbuf_truncate(out, out->length - 1);
}

void status_check_line(const struct check *check, struct strbuf *out)
{
    strbuf_printf(out, "%s", check->expected->key);
    if (check->actual)
        strbuf_printf(out, " is %s", check->actual->value);
    strbuf_printf(out, ", expected %s", check->expected->value);
    if (*check->note)
        strbuf_printf(out, ": %s", check->note);
}

_Static_assert(FINDING_COUNT <= 64, "A set of findings has a bit for each.");

static void print_service(const struct service_status *status, int label_width,
                          uint64_t findings_told)
{
    struct strbuf text = {0};
    status_line(status, label_width, &text);
    if (status->cause_line && !strstr(text.data, status->cause_line))
        strbuf_printf(&text, "\n    %s: %s", status->cause ? cause_names[status->cause] : "cause",
                      status->cause_line);
    if (status->advice)
        strbuf_printf(&text, "\n    advice: %s", status->advice);
    for (size_t i = 0; i < status->check_count; i++) {
        if (status->checks[i].status == CHECK_FAIL || status->checks[i].status == CHECK_UNKNOWN) {
            strbuf_puts(&text, "\n    check: ");
            status_check_line(&status->checks[i], &text);
        }
    }
    for (size_t i = 0; i < status->finding_count; i++)
        if (!(findings_told >> status->findings[i].id & 1))
            strbuf_printf(&text, "\n    %s: %s", finding_names[status->findings[i].id],
                          status->findings[i].text);
    puts(text.data);
    strbuf_free(&text);
}

static void print_empty_host(const struct host_status *status, int label_width)
{
    const char *why = status->error ? status->error : "it has not answered yet";
    printf("%-*s  %s\n", label_width, status->host->name,
           status->current ? "no inference server was found; name one as HOST/UNIT" : why);
}

static void print_host(const struct host_status *status, int label_width)
{
    const struct host *host = status->host;
    if (status->is_only_login)
        return;
    if (!status->service_count)
        print_empty_host(status, label_width);
    for (size_t i = 0; i < status->service_count; i++)
        print_service(&status->services[i], label_width, 0);
    if (status->current && is_known(host->sample.ram_used_mib) &&
        is_known(host->sample.ram_total_mib))
        printf("    RAM of %s: %s of %s in use\n", host->name,
               format_mib(host->sample.ram_used_mib).text,
               format_mib(host->sample.ram_total_mib).text);
    if (host->services_cut)
        printf("    services of %s: " SERVICES_CUT_NOTE "\n", host->name);
    if (status->current && status->gpu_error)
        printf("    GPUs of %s: %s\n", host->name, status->gpu_error);
    for (size_t i = 0; status->gpus_current && i < host->gpu_count; i++) {
        const struct gpu_sample *gpu = &host->gpus[i].sample;
        if (*gpu->fault || *gpu->warning)
            printf("    GPU %d of %s: %s\n", gpu->index, host->name,
                   *gpu->fault ? gpu->fault : gpu->warning);
    }
}

void status_print_verdicts(const struct judgement *judgement, bool with_evidence)
{
    for (size_t i = 0; i < judgement->verdict_count; i++) {
        const struct verdict *verdict = &judgement->verdicts[i];
        puts(verdict->text);
        /* A lone service's own lines have said all that its evidence would. */
        bool in_full = with_evidence && verdict->trouble && verdict->group;
        for (size_t e = 0; in_full && e < verdict->evidence_count; e++)
            printf("    %s\n", verdict->evidence[e]);
    }
}

void status_print_all(const struct judgement *judgement)
{
    status_print_verdicts(judgement, false);
    if (judgement->verdict_count)
        putchar('\n');
    int label_width = status_label_width(judgement);
    for (size_t i = 0; i < judgement->host_count; i++)
        print_host(&judgement->hosts[i], label_width);
    fflush(stdout);
}

static uint64_t service_fingerprint(const struct service_status *status)
{
    return hash_mix(hash_mix(hash_mix(0, status->service->run->serial), status->state),
                    status->phase);
}

static uint64_t verdicts_fingerprint(const struct judgement *judgement, bool trouble_only)
{
    uint64_t fingerprint = 0;
    for (size_t i = 0; i < judgement->verdict_count; i++) {
        const struct verdict *verdict = &judgement->verdicts[i];
        if (trouble_only && !verdict->trouble)
            continue;
        fingerprint = hash_mix(hash_mix(fingerprint, verdict->state), verdict->evidence_count > 0);
        for (size_t c = 0; c < verdict->culprit_count; c++)
            fingerprint = hash_mix(fingerprint, verdict->culprits[c]->id);
    }
    return fingerprint;
}

static uint64_t details_fingerprint(const struct service_status *status)
{
    uint64_t fingerprint =
        hash_mix(hash_mix(0, status->cause), (uint64_t)status->quiet * 2 + status->settled);
    fingerprint = hash_mix(hash_mix(fingerprint, is_known(status->eta_ms)), status->behind_count);
    fingerprint = hash_mix(fingerprint, status->service->run->summary->settings_revision);
    for (size_t i = 0; i < status->check_count; i++)
        fingerprint = hash_mix(fingerprint, status->checks[i].status);
    for (size_t i = 0; i < status->finding_count; i++)
        fingerprint = hash_mix(fingerprint, status->findings[i].id);
    return fingerprint;
}

uint64_t status_fingerprint(const struct judgement *judgement)
{
    uint64_t fingerprint =
        hash_mix(verdicts_fingerprint(judgement, false), judgement->fleet->removals);
    for (size_t h = 0; h < judgement->host_count; h++) {
        const struct host_status *status = &judgement->hosts[h];
        const struct host *host = status->host;
        fingerprint = hash_mix(hash_mix(fingerprint, host->link), host->link_failure);
        fingerprint =
            hash_mix(hash_mix(fingerprint, status->gpus_current), status->gpu_error != NULL);
        for (size_t g = 0; g < host->gpu_count; g++)
            fingerprint = hash_mix(fingerprint, *host->gpus[g].sample.fault != '\0');
        for (size_t s = 0; s < status->service_count; s++)
            fingerprint = hash_mix(hash_mix(fingerprint, service_fingerprint(&status->services[s])),
                                   details_fingerprint(&status->services[s]));
    }
    return fingerprint;
}

static void print_time(const struct judgement *judgement)
{
    char text[16];
    struct tm fields;
    time_t seconds = (time_t)((judgement->now_ms + judgement->fleet->wall_offset_ms) / 1000);
    strftime(text, sizeof text, "%H:%M:%S", localtime_r(&seconds, &fields));
    printf("%s  ", text);
}

struct told {
    uint64_t fingerprint;
    uint64_t run_serial;
    uint64_t findings; /* Of that run. */
    char *label;       /* Kept to tell of its removal. */
};

static void clear_told(void *record)
{
    free(((struct told *)record)->label);
}

/* With no service, about the host. */
static bool is_news(struct status_feed *feed, const struct host *host,
                    const struct service *service, uint64_t fingerprint)
{
    struct service_id id = service ? service->id : (struct service_id){host->id, NO_SERVICE};
    struct told *told = per_service_get(&feed->told, id, sizeof *told);
    if (!told->label)
        told->label =
            service ? mem_printf("%s/%s", host->name, service->spec.name) : mem_strdup(host->name);
    bool differs = told->fingerprint != fingerprint;
    told->fingerprint = fingerprint;
    return differs;
}

static void print_change(struct status_feed *feed, const struct service_status *status,
                         int label_width)
{
    struct told *told = per_service_get(&feed->told, status->service->id, sizeof *told);
    if (told->run_serial != status->service->run->serial)
        told->findings = 0;
    told->run_serial = status->service->run->serial;
    print_service(status, label_width, told->findings);
    for (size_t i = 0; i < status->finding_count; i++)
        told->findings |= UINT64_C(1) << status->findings[i].id;
}

static void print_removals(struct status_feed *feed, const struct judgement *judgement, int width)
{
    const struct fleet *fleet = judgement->fleet;
    for (size_t i = 0; feed->told.removals != fleet->removals && i < feed->told.count; i++) {
        struct service_id id = feed->told.entries[i].id;
        if (id.service == NO_SERVICE ? !fleet_host(fleet, id.host)
                                     : !fleet_service(fleet, fleet_follow(fleet, id))) {
            print_time(judgement);
            printf("%-*s  removed\n", width, ((struct told *)feed->told.entries[i].record)->label);
        }
    }
    per_service_prune(&feed->told, fleet, clear_told);
}

void status_feed_print(struct status_feed *feed, const struct judgement *judgement)
{
    int label_width = status_label_width(judgement);
    print_removals(feed, judgement, label_width);
    for (size_t h = 0; h < judgement->host_count; h++) {
        const struct host_status *host = &judgement->hosts[h];
        if (!host->service_count && host->settled && !host->is_only_login &&
            is_news(feed, host->host, NULL, 1U + host->current)) {
            print_time(judgement);
            print_empty_host(host, label_width);
        }
        for (size_t s = 0; s < host->service_count; s++) {
            const struct service_status *status = &host->services[s];
            if ((status->settled || status->state != STATE_UNKNOWN) &&
                is_news(feed, host->host, status->service, service_fingerprint(status))) {
                print_time(judgement);
                print_change(feed, status, label_width);
            }
        }
    }
    uint64_t verdicts = verdicts_fingerprint(judgement, true);
    for (size_t i = 0; verdicts != feed->verdicts && i < judgement->verdict_count; i++) {
        if (judgement->verdicts[i].trouble &&
            (judgement->verdicts[i].group || judgement->verdicts[i].deployment)) {
            print_time(judgement);
            puts(judgement->verdicts[i].text);
        }
    }
    feed->verdicts = verdicts;
    fflush(stdout);
}

void status_feed_clear(struct status_feed *feed)
{
    per_service_free(&feed->told, clear_told);
}
