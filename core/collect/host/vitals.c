#include "core/collect/host/vitals.h"

#include <ctype.h>
#include <string.h>

#include "core/base/clamp.h"
#include "core/base/clock.h"
#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/collect/watched_service.h"

enum { DATE_TICKS = 5, DESCRIBE_TICKS = 60, CALM_DESCRIBE_TICKS = 300, FAKE_UPTIME_MS = 5000 };

struct vitals_sampler {
    struct watched_host *host;
    int64_t uptime_error_ms; /* What /proc/uptime lacks in a container that fakes it. */
    int64_t asked;
    int64_t holding_pid; /* Of the follower whose routine lines wait for the next tick, or 0. */
    int64_t signal_count;
    bool has_answered; /* This shell has answered a tick. */
    struct shell_job job;
    int64_t described_tick;
    struct host_info info;
    bool is_info_sent;
};

struct vitals_sampler *vitals_sampler_new(struct watched_host *host)
{
    struct vitals_sampler *vitals = mem_alloc(1, sizeof *vitals);
    vitals->host = host;
    return vitals;
}

void vitals_sampler_free(struct vitals_sampler *vitals)
{
    free(vitals);
}

bool vitals_take_hello(struct vitals_sampler *vitals, char *text)
{
    struct watched_host *host = vitals->host;
    const char *boot = tokens_word(&text);
    tokens_copy_clean(vitals->info.boot_id, sizeof vitals->info.boot_id, boot);
    char digits[sizeof host->boot_id] = "";
    for (size_t count = 0; *boot && count + 1 < sizeof digits; boot++)
        if (isxdigit((unsigned char)*boot))
            digits[count++] = *boot;
    bool has_booted = !text_equal(digits, host->boot_id);
    memcpy(host->boot_id, digits, sizeof digits);
    if (has_booted)
        host->clock = (struct host_clock){0};

    host->login_uid = tokens_next_number(&text);
    int64_t shell_started_ms =
        host_clock_from_ticks(&(struct host_clock){0}, tokens_next_number(&text));
    int64_t error = span_between(tokens_seconds_as_ms(tokens_word(&text)), shell_started_ms);
    vitals->uptime_error_ms = error > FAKE_UPTIME_MS ? error : 0;
    host->has_suspended = tokens_next_number(&text) > 0;
    host->has_fast_grep = text_equal(text, "fast");
    vitals->asked = vitals->holding_pid = 0;
    vitals->described_tick = INT32_MIN;
    vitals->is_info_sent = vitals->has_answered = false;
    return has_booted;
}

static void add_watched_pids(const struct watched_host *host, struct strbuf *request)
{
    for (size_t i = 0; i < host->service_count; i++)
        if (host->services[i]->watched_pid)
            remote_number(request, host->services[i]->watched_pid);
}

static void request_tick(struct watched_host *host, bool with_date)
{
    struct strbuf *request = mux_request(&host->mux, "tick");
    remote_number(request, host_now(host));
    remote_number(request, with_date);
    add_watched_pids(host, request);
}

static struct strbuf *signal_follower(struct vitals_sampler *vitals, const char *command,
                                      int64_t pid)
{
    struct strbuf *request = mux_request(&vitals->host->mux, command);
    remote_number(request, pid);
    remote_number(request, ++vitals->signal_count);
    return request;
}

void vitals_ask(struct vitals_sampler *vitals)
{
    if (vitals->holding_pid)
        signal_follower(vitals, "release_lines", vitals->holding_pid);
    vitals->holding_pid = 0;
    request_tick(vitals->host, vitals->asked++ % DATE_TICKS == 0);
}

void vitals_ask_steady(struct vitals_sampler *vitals)
{
    struct watched_host *host = vitals->host;
    request_tick(host, true);
    vitals->holding_pid = host->logs_only ? 0 : mux_routine_pid(&host->mux);
    struct strbuf *request = signal_follower(vitals, "tick_unasked", vitals->holding_pid);
    remote_number(request, STEADY_ROUND_S / STEADY_TICK_S - 1);
    remote_number(request, STEADY_TICK_S);
    add_watched_pids(host, request);
}

static void note_gone(const struct watched_host *host, int64_t pid)
{
    for (size_t i = 0; i < host->service_count; i++) {
        struct watched_service *service = host->services[i];
        if (service->watched_pid != pid)
            continue;
        service->gone_pid = pid;
        service->watched_pid = 0;
        service->wants_check = true;
    }
}

static void set_clock(struct vitals_sampler *vitals, int64_t sent_ms, int64_t uptime_ms,
                      const char *date)
{
    struct watched_host *host = vitals->host;
    if (!vitals->has_answered)
        mux_open_window(&host->mux, host_now(host) - sent_ms);
    vitals->has_answered = true;
    const char *fraction = strchr(date, '.');
    host_clock_observe(&host->clock, sent_ms, host_now(host), uptime_ms, tokens_seconds_as_ms(date),
                       fraction && isdigit((unsigned char)fraction[1]) ? 0 : 1000);
}

bool vitals_take_tick(struct vitals_sampler *vitals, char *text, struct host_sample *sample)
{
    struct watched_host *host = vitals->host;
    int64_t sent_ms = tokens_next_number(&text);
    int64_t uptime_ms = tokens_seconds_as_ms(tokens_word(&text));
    const char *date = tokens_word(&text);
    if (!is_known(uptime_ms) || sent_ms > host_now(host) ||
        (!is_known(sent_ms) && !host->pace.is_steady))
        return false;
    uptime_ms += vitals->uptime_error_ms;
    int64_t passed_s = (uptime_ms - host->clock.uptime_ms + 500) / 1000;
    host->tick += host->pace.is_steady ? clamp(passed_s, 0, STEADY_TICK_S) : 1;
    if (is_known(sent_ms))
        set_clock(vitals, sent_ms, uptime_ms, date);
    else /* It tells nothing of our clock, since it may have been long on its way. */
        host->clock.uptime_ms = uptime_ms;

    int64_t total_kib = tokens_next_number(&text);
    int64_t used_kib = span_between(tokens_next_number(&text), total_kib);
    host->ram_total_mib = is_known(total_kib) ? total_kib / 1024 : UNKNOWN;
    sample->ram_total_mib = host->ram_total_mib;
    sample->ram_used_mib = is_known(used_kib) ? used_kib / 1024 : UNKNOWN;
    sample->net_received_bytes = tokens_next_number(&text);
    sample->net_sent_bytes = tokens_next_number(&text);
    sample->rdma_bytes = tokens_next_number(&text);
    sample->skew_ms = host_clock_to_wall(&host->clock, host_now(host)) - clock_wall_ms();
    while (*text)
        note_gone(host, tokens_next_number(&text));
    return true;
}

static void send_info(struct vitals_sampler *vitals)
{
    vitals->is_info_sent = true;
    host_send(vitals->host, (struct event){.kind = EVENT_HOST_INFO, .host_info = &vitals->info});
}

static bool same_description(const struct host_info *a, const struct host_info *b)
{
    return text_equal(a->hostname, b->hostname) && a->mtu == b->mtu &&
           memcmp(a->addresses, b->addresses, sizeof a->addresses) == 0;
}

static void take_description(void *context, char *output, int status)
{
    (void)status;
    struct vitals_sampler *vitals = context;
    struct host_info before = vitals->info;
    struct host_info *info = &vitals->info;
    info->mtu = UNKNOWN;
    info->address_count = 0;
    memset(info->addresses, 0, sizeof info->addresses);
    for (char *line; (line = tokens_line(&output));) {
        if (tokens_skip(&line, "hostname "))
            tokens_copy_clean(info->hostname, sizeof info->hostname, line);
        else if (tokens_skip(&line, "login "))
            tokens_copy_clean(info->login, sizeof info->login, line);
        else if (tokens_skip(&line, "mtu ") && tokens_number(line) > info->mtu)
            info->mtu = tokens_number(line);
        else if (tokens_skip(&line, "address ") && info->address_count < HOST_ADDRESSES_MAX)
            tokens_copy_clean(info->addresses[info->address_count++], ADDRESS_SIZE, line);
    }
    if (!vitals->is_info_sent || !same_description(info, &before))
        send_info(vitals);
}

void vitals_advance(struct vitals_sampler *vitals)
{
    static const struct job_handlers handlers = {.done = take_description};
    struct watched_host *host = vitals->host;
    if (!host_poll_is_due(host, vitals->described_tick, DESCRIBE_TICKS, CALM_DESCRIBE_TICKS) ||
        job_runs(&vitals->job))
        return;
    vitals->described_tick = host->tick;
    mux_job(&host->mux, &vitals->job, &handlers, vitals, "describe_host");
}

void vitals_set_driver(struct vitals_sampler *vitals, const char *driver)
{
    if (!*driver || text_equal(driver, vitals->info.gpu_driver))
        return;
    text_copy(vitals->info.gpu_driver, sizeof vitals->info.gpu_driver, driver);
    if (vitals->is_info_sent)
        send_info(vitals);
}
