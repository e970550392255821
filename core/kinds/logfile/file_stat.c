#include "core/kinds/logfile/file_stat.h"

#include <string.h>

#include "core/base/mem.h"
#include "core/base/text.h"
#include "core/collect/shell/remote.h"
#include "core/collect/shell/tokens.h"
#include "core/kinds/logfile/log_file.h"

enum { LATE_TICKS = 3 };

struct file_poller {
    struct watched_host *host;
    struct shell_job job;
    int64_t asked_tick;
    bool is_hurried;
};

bool file_is_late(const struct log_file *file)
{
    return file->is_looked_at_apart;
}

bool file_hangs(const struct log_file *file)
{
    return job_hangs(&file->look_job, HANG_TICKS - LATE_TICKS);
}

static void take_stat(const struct watched_host *host, struct file_stat *stats, size_t count,
                      char *line)
{
    const char *identity = tokens_word(&line);
    int64_t size = tokens_next_number(&line);
    int64_t born_wall_ms = tokens_seconds_as_ms(tokens_word(&line));
    int64_t wall_ms = tokens_seconds_as_ms(tokens_word(&line));
    tokens_word(&line);
    const char *second = strrchr(tokens_word(&line), ':');
    int64_t fraction_ms = second ? tokens_seconds_as_ms(second + 1) : 0;
    tokens_word(&line);
    for (struct file_stat *seen = stats; seen < stats + count; seen++) {
        if (!text_equal(seen->path, line) || size < 0 || !is_known(wall_ms))
            continue;
        seen->verdict = FILE_READABLE;
        seen->size = size;
        seen->born_ms = host_clock_from_wall(&host->clock, born_wall_ms);
        seen->modified_ms = host_clock_from_wall(
            &host->clock, wall_ms + (fraction_ms > 0 ? fraction_ms % 1000 : 0));
        tokens_copy_clean(seen->identity, sizeof seen->identity, identity);
    }
}

/* Service N has the keys 2N, for its pattern, and 2N+1, for the file that it reads now. */
static void read_look(struct watched_host *host, char *output, int64_t asked_ms)
{
    static const char *const verdicts[] = {"missing", "denied", "irregular"};
    size_t count = 2 * host->service_count;
    struct file_stat *stats = mem_alloc(count, sizeof *stats);
    for (char *line; (line = tokens_line(&output));) {
        if (tokens_skip(&line, "stat ")) {
            take_stat(host, stats, count, line);
        } else if (tokens_skip(&line, "name ")) {
            size_t key = (size_t)tokens_next_number(&line);
            int verdict = text_index(tokens_word(&line), verdicts, COUNT_OF(verdicts));
            if (key < count)
                stats[key] = (struct file_stat){.verdict = verdict < 0 ? FILE_MISSING
                                                                       : (enum file_verdict)verdict,
                                                .path = line,
                                                .asked_ms = asked_ms,
                                                .seen_ms = host_now(host)};
        }
    }
    for (size_t i = 0; i < host->service_count; i++)
        if (log_file_of(host->services[i]) && stats[2 * i].path)
            log_file_take_stat(log_file_of(host->services[i]), &stats[2 * i], &stats[2 * i + 1]);
    free(stats);
}

static void take_look(void *context, char *output, int status)
{
    (void)status;
    struct file_poller *poller = context;
    read_look(poller->host, output, poller->job.started_ms);
}

static void take_look_apart(void *context, char *output, int status)
{
    (void)status;
    struct log_file *file = context;
    file->is_looked_at_apart = false;
    read_look(file->service->host, output, file->look_job.started_ms);
}

static void add_file(struct strbuf *request, struct log_file *file)
{
    size_t key = 2 * file->service->index;
    file->looked_offset = file_reader_offset(&file->reader);
    remote_wordf(request, "%zu:%s", key, file->pattern);
    if (file->reader.path && !text_equal(file->reader.path, file->pattern))
        remote_wordf(request, "%zu:%s", key + 1, file->reader.path);
}

static void look_apart(struct watched_host *host)
{
    static const struct job_handlers handlers = {.done = take_look_apart};
    for (size_t i = 0; i < host->service_count; i++) {
        struct log_file *file = log_file_of(host->services[i]);
        if (!file || file->is_looked_at_apart)
            continue;
        file->is_looked_at_apart = true;
        add_file(mux_job(&host->mux, &file->look_job, &handlers, file, "look"), file);
    }
}

static void file_poller_advance(void *part)
{
    struct file_poller *poller = part;
    static const struct job_handlers handlers = {.done = take_look};
    struct watched_host *host = poller->host;
    if (job_hangs(&poller->job, LATE_TICKS)) {
        mux_stop(&host->mux, &poller->job);
        look_apart(host);
    }
    if (job_runs(&poller->job) || (host->tick == poller->asked_tick && !poller->is_hurried))
        return;
    poller->asked_tick = host->tick;
    poller->is_hurried = false;
    struct strbuf *request = NULL;
    for (size_t i = 0; i < host->service_count; i++) {
        struct log_file *file = log_file_of(host->services[i]);
        if (!file || file->is_looked_at_apart)
            continue;
        if (!request)
            request = mux_job(&host->mux, &poller->job, &handlers, poller, "look");
        add_file(request, file);
    }
}

static const struct part_ops ops = {
    .free = free,
    .advance = file_poller_advance,
};

void file_poller_add(struct watched_host *host)
{
    struct file_poller *poller = mem_alloc(1, sizeof *poller);
    poller->host = host;
    parts_add(&host->parts, &ops, poller);
}

void file_poller_hurry(const struct watched_host *host)
{
    struct file_poller *poller = parts_find(&host->parts, &ops);
    poller->is_hurried = true;
}
